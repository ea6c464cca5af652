//! When a cron fires.

use croner::{
    Cron,
    parser::{CronParser, Seconds, Year},
};
use jiff::tz::TimeZone;

use crate::{
    catalog::{CronEntry, Timestamp},
    problem::{Problem, Result},
};

fn parse(schedule: &str) -> Result<Cron> {
    let parser = CronParser::builder()
        .seconds(Seconds::Optional)
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        .build();
    let invalid = |cause| {
        Problem::invalid(format_args!(
            "`schedule`: {schedule:?} is not a cron expression: {cause}"
        ))
    };
    parser.parse(schedule).map_err(invalid)
}

impl CronEntry {
    /// The first time after `moment` that fits its schedule and its end, if there is one.
    pub fn next_after(&self, moment: Timestamp) -> Result<Option<Timestamp>> {
        let zone = self
            .timezone
            .as_deref()
            .map_or(Ok(TimeZone::UTC), TimeZone::get);
        let zone = zone.map_err(|_| {
            Problem::invalid(
                "`timezone` must be a name from the IANA database, such as Europe/Oslo",
            )
        })?;
        let moment =
            jiff::Timestamp::from_second(moment.micros() / 1_000_000).map_err(Problem::internal)?;
        let next = parse(&self.schedule)?
            .find_next_occurrence(&moment.to_zoned_datetime(zone), false)
            .ok();
        let next = next.map(|next| Timestamp::from(next.timestamp()));
        Ok(next.filter(|&next| self.end_time.is_none_or(|end| next <= end)))
    }
}

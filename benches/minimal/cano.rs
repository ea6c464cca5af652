use cano::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Step {
    Tick,
    Done,
}

struct Tick;

#[task(state = Step)]
impl Tick {
    async fn run_bare(&self) -> Result<TaskResult<Step>, CanoError> {
        Ok(TaskResult::Single(Step::Done))
    }
}

#[tokio::main]
async fn main() -> Result<(), CanoError> {
    let flow = Workflow::bare()
        .register(Step::Tick, Tick)
        .add_exit_state(Step::Done);
    let last = flow
        .orchestrate(Step::Tick, CancellationToken::disabled())
        .await?;
    assert_eq!(last, Step::Done);
    Ok(())
}

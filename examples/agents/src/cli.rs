//! What the programs share: options, the choice of model, and the way out.

use std::{env, fmt::Display, process};

use graph_agents::{Model, Provider, testing::ScriptedModel};
use graph_runtime::Result;

/// The values of these options, each given as `(name, default, help)`. Exits on `--help`, and with
/// code 2 on anything that it does not know.
pub fn options<const N: usize>(about: &str, wanted: [(&str, &str, &str); N]) -> [String; N] {
    let mut parser = getopts::Options::new();
    for (name, default, help) in wanted {
        let help = format!("{help} (default: {default})");
        parser.optopt("", name, &help, &name.to_uppercase());
    }
    parser.optflag("h", "help", "show this text");
    let usage = parser.usage(about);
    let refuse = |why: &dyn Display| -> ! { fail(2, format!("{why}\n\n{}", usage.trim_end())) };

    let given = parser.parse(env::args_os().skip(1));
    let given = given.unwrap_or_else(|error| refuse(&error));
    if given.opt_present("help") {
        print!("{usage}");
        process::exit(0);
    }
    if let Some(stray) = given.free.first() {
        refuse(&format!(
            "{stray:?} belongs to no option; put quotes around a value of several words"
        ));
    }
    wanted.map(|(name, default, _)| given.opt_str(name).unwrap_or_else(|| default.to_owned()))
}

/// The model that `GRAPH_MODEL` names, if it is set.
pub fn real_model() -> Result<Option<Model>> {
    let provider = Provider::from_env()?;
    let provider = provider.inspect(|provider| eprintln!("Using the model {provider}."));
    Ok(provider.map(Model::new))
}

/// The model that `GRAPH_MODEL` names, or else `stand_in`. Says which.
pub fn model_or(stand_in: ScriptedModel) -> Result<Model> {
    Ok(real_model()?.unwrap_or_else(|| {
        eprintln!("A scripted model stands in. Set GRAPH_MODEL to use a real one.");
        Model::new(stand_in)
    }))
}

/// Runs a program. If it fails, prints the error in words and exits with code 1.
#[tokio::main]
pub async fn run(program: impl Future<Output = Result<()>>) {
    if let Err(error) = program.await {
        fail(1, error);
    }
}

/// Prints the error and exits.
pub fn fail(code: i32, error: impl Display) -> ! {
    eprintln!("error: {error}");
    process::exit(code)
}

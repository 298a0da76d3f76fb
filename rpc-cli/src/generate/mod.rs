//! `farcall generate`.

mod syntax;
mod typescript;
mod value_types;

use std::path::Path;

use crate::{
    failure::Outcome,
    help,
    output::Output,
    schema::dump::{self, Dump},
    session::{JoinOptions, is_address},
    value::Datum,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the game's types for the TypeScript client, with their doc comments
    #[command(after_help = help::GENERATE)]
    Typescript {
        /// A server's invite or HOST:PORT, or a file from `schema dump`
        #[arg(value_name = "ADDR-or-DUMP")]
        source: String,
        #[command(flatten)]
        join_options: JoinOptions,
    },
}

pub(crate) fn run(Command::Typescript { source, join_options }: &Command, output: Output) -> Outcome {
    let dump = if is_address(source) {
        Dump { schema: join_options.join(source, None, output)?.world()?.schema().clone(), has_shapes: true }
    } else {
        dump::read(Path::new(source))?
    };
    let code = typescript::module(&dump);
    if output.is_json {
        return output.json(Datum::record([("source", Datum::text(code))]));
    }
    code.lines().try_for_each(|line| output.line(line))
}

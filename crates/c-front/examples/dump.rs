//! Prints the IR of a C file: `cargo run -p vouchsafe-c-front --example dump -- FILE.c [CFLAGS]`.

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

fn main() -> ExitCode {
    match dump(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn dump(args: &[String]) -> Result<(), String> {
    let (source, flags) = args.split_first().ok_or("usage: dump FILE.c [CFLAGS]")?;
    let start = Instant::now();
    let loaded = vouchsafe_c_front::load(Path::new(source), flags).map_err(|error| error.to_string())?;
    eprintln!(
        "loaded in {:.0?}, {} a twin",
        start.elapsed(),
        if loaded.shifted.is_some() { "with" } else { "without" }
    );
    print!("{}", loaded.program);
    for constant in &loaded.program.named_constants {
        println!("{} = {} with {:?}", constant.name, constant.value, constant.partner);
    }
    loaded
        .shifted
        .iter()
        .chain([&loaded.program])
        .try_for_each(vouchsafe_ir::verify)
        .map_err(|errors| errors.join("\n"))
}

//! The blocks that the tracer sees are those in which callgrind counts an instruction, on programs of this system.

use std::collections::BTreeSet;
use std::process::Command;

use fixedbitset::FixedBitSet;
use vouchsafe_replay::{Bench, Product, Shipped};
use vouchsafe_run::jail::{Allowance, with_own_descriptors};
use vouchsafe_run::{Bytes, Case};

/// The addresses in one file.
fn counted(report: &str, path: &str) -> BTreeSet<u64> {
    let (mut bias, mut addresses) = (None, BTreeSet::new());
    for line in report.lines() {
        // Valgrind knows no object for .init and .fini, and gives the addresses at which it has loaded them.
        bias = line
            .strip_prefix("ob=")
            .map_or(bias, |it| if it == "???" { Some(0x10_8000) } else { (it == path).then_some(0) });
        let address = line.strip_prefix("0x").and_then(|it| u64::from_str_radix(it.split(' ').next()?, 16).ok());
        addresses.extend(address.zip(bias).and_then(|(address, bias)| address.checked_sub(bias)));
    }
    addresses
}

#[test]
fn the_tracer_sees_what_callgrind_does() {
    let text: String = (0..3000u64).map(|it| format!("line {} of {}\n", it * it % 977, it % 13)).collect();
    let runs: [(&str, &[&str]); 3] = [
        ("gzip", &["-9cn", "input"]),
        ("sed", &["-E", "s/([0-9]+) of/\\U&\\1/g;/7/d;y/abc/xyz/", "input"]),
        ("pr", &["-t", "-m", "-n", "input", "other"]),
    ];
    for (name, arguments) in runs {
        let (path, folder) = (format!("/usr/bin/{name}"), tempfile::tempdir().unwrap());
        let files = [("input", text.clone()), ("other", text.replace("97 ", "79 "))];
        for (name, content) in &files {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        let options = [
            "--tool=callgrind",
            "--dump-instr=yes",
            "--compress-pos=no",
            "--compress-strings=no",
            "--skip-plt=no",
            "--callgrind-out-file=report",
        ];
        let out = std::fs::File::create(folder.path().join("out")).unwrap();
        Command::new("valgrind")
            .args(options)
            .arg(&path)
            .args(arguments)
            .env_clear()
            .current_dir(&folder)
            .stdout(out)
            .output()
            .unwrap();
        let report = std::fs::read_to_string(folder.path().join("report")).unwrap();

        let bytes = std::fs::read(&path).unwrap();
        let product = Product::new(vec![Shipped::new(name, &bytes).unwrap()]).unwrap();
        let (code, mut wanted) = (&product.files[0].code, FixedBitSet::with_capacity(product.marks));
        wanted.insert_range(product.files[0].block_marks());
        let case = Case {
            format: Case::FORMAT,
            arg0: Some(path.clone()),
            args: arguments.iter().map(|&it| it.into()).collect(),
            files: files.into_iter().map(|it| (it.0.to_owned(), Bytes(it.1.into()))).collect(),
            ..Case::default()
        };
        let trace =
            |_| Bench::new(&product, Allowance::default(), None, wanted.clone()).unwrap().trace(&case).unwrap().1;
        let ours = BTreeSet::from_iter(with_own_descriptors(1, trace).remove(0));

        let theirs = BTreeSet::from_iter(counted(&report, &path).into_iter().filter_map(|it| code.block_at(it)));
        let start = |block: &u32| format!("{:#x}", code.blocks[*block as usize].start);
        println!("{name}: {} of {} blocks", ours.len(), code.blocks.len());
        assert!(ours.len() > 300);
        assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs).map(start)), [""; 0], "{name}");
    }
}

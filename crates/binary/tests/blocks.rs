//! The blocks of stripped files, against the compiler's own labels and binutils' reading of the unstripped ones.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use vouchsafe_binary::{Code, Elf, Machine, Profile};

fn output(program: &str, arguments: &[&str], dir: &Path) -> String {
    let output = Command::new(program).args(arguments).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Each function, each label that gcc has numbered, and what follows a jump, a call or a return.
fn true_blocks(tools: &str, path: &str) -> BTreeSet<u64> {
    let (here, hex) = (Path::new("."), |text: &str| u64::from_str_radix(text.trim(), 16).ok());
    let symbols = output(&format!("{tools}readelf"), &["-sW", path], here);
    let is_label =
        |name: &str| name.strip_prefix(".L").map_or(!name.starts_with(['.', '$']), |it| it.parse::<u32>().is_ok());
    let rows = symbols.lines().map(|it| Vec::from_iter(it.split_whitespace())).filter(|it| it.len() >= 8);
    let mut named = BTreeSet::from_iter(rows.filter(|it| is_label(it[7])).filter_map(|it| hex(it[1])));
    let listing =
        output(&format!("{tools}objdump"), &["-d", "--no-show-raw-insn", "-j.init", "-j.text", "-j.fini", path], here);
    let instructions =
        Vec::from_iter(listing.lines().filter_map(|it| it.split_once(":\t")).filter_map(|it| Some((hex(it.0)?, it.1))));
    let (mut blocks, mut follows) = (BTreeSet::new(), true);
    let name_of = |text: &'_ str| {
        text.split_whitespace()
            .find(|it| !["notrack", "bnd", "repz", "cs", "data16"].contains(it))
            .unwrap_or("")
            .to_owned()
    };
    let is_transfer = |name: &str| {
        name.starts_with('j')
            || name.starts_with("b.")
            || ["call", "ret", "hlt", "ud2", "b", "bl", "br", "blr", "brk", "cbz", "cbnz", "tbz", "tbnz"]
                .contains(&name)
    };
    // The start-up files have no labels.
    let target = |text: &str| hex(text.split_once(" <")?.0.rsplit([' ', '\t']).next()?).filter(|_| !text.contains('*'));
    named.extend(instructions.iter().filter(|it| is_transfer(&name_of(it.1))).filter_map(|it| target(it.1)));
    for (address, text) in instructions {
        let name = name_of(text);
        let is_padding =
            name.starts_with("nop") || name == "int3" || name == "udf" || text.ends_with("%ax,%ax") && name == "xchg";
        if named.contains(&address) || (follows && !is_padding) {
            blocks.insert(address);
            follows = false;
        }
        follows |= is_transfer(&name);
    }
    blocks
}

/// How many blocks both find, only we do, and only the truth has. The file is built with `-Wa,-L -Wl,--discard-none`.
fn compare(path: &str) -> [usize; 3] {
    let is_x86 = Elf::parse(&std::fs::read(path).unwrap()).unwrap().machine == Machine::X86_64;
    let (tools, stripped) = (if is_x86 { "" } else { "aarch64-linux-gnu-" }, tempfile::NamedTempFile::new().unwrap());
    output(&format!("{tools}strip"), &["-o", stripped.path().to_str().unwrap(), path], Path::new("."));
    let code = Code::of(&Elf::parse(&std::fs::read(stripped).unwrap()).unwrap()).unwrap();
    let (ours, truth) = (
        BTreeSet::from_iter(Profile::Blocks.points(&code, None).iter().map(|it| it.address)),
        true_blocks(tools, path),
    );
    println!("{path}: {:x?}", Vec::from_iter(ours.symmetric_difference(&truth).take(10)));
    [ours.intersection(&truth).count(), ours.difference(&truth).count(), truth.difference(&ours).count()]
}

#[test]
fn blocks_are_the_compilers() {
    let (folder, examples) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples"));
    let built = folder.path().join("built").to_str().unwrap().to_owned();
    for (compiler, flags) in ["gcc", "aarch64-linux-gnu-gcc"]
        .into_iter()
        .flat_map(|it| ["-O0", "-O2", "-Os -no-pie -fno-pic", "-O3 -shared -fPIC"].map(|flags| (it, flags)))
    {
        output(
            compiler,
            &Vec::from_iter(flags.split(' ').chain(["-Wa,-L", "-Wl,--discard-none", "tally/tally.c", "-o", &built])),
            &examples,
        );
        let [both, ours, theirs] = compare(&built);
        assert!(both > 80 && ours + theirs == 0, "{compiler} {flags}");
    }
}

#[test]
#[ignore = "scripts/bench-cert.sh builds its files"]
fn precision_and_recall_on_real_code() {
    for path in std::env::var("VOUCHSAFE_UNSTRIPPED").unwrap().lines() {
        let [both, ours, theirs] = compare(path).map(|it| it as f64);
        let [precision, recall] = [ours, theirs].map(|wrong| 100.0 * both / (both + wrong));
        println!("{path}: {} blocks, precision {precision:.3}%, recall {recall:.3}%", both + theirs);
        assert!(precision.min(recall) > 99.8);
    }
}

/// A change of these lists needs a new `PROFILE_VERSION`.
#[test]
fn the_points_of_version_1_stay_as_they_are() {
    const SOURCE: &str = ".globl _start\n_start: cmp $2, %edi\nja 4f\nlea 5f(%rip), %rdx\nmovslq (%rdx,%rdi,4), %rax\nadd %rdx, %rax\njmp *%rax\n\
        1: call 6f\n2: inc %eax\njmp 4f\n.p2align 4\n3: dec %edi\njnz 3b\n4: ret\n6: ret\n.section .rodata\n5: .long 1b-5b, 2b-5b, 3b-5b\n";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.s"), SOURCE).unwrap();
    output("gcc", &["-s", "-nostdlib", "-static", "-Wl,-Ttext=0x501000", "a.s"], folder.path());
    let bytes = std::fs::read(folder.path().join("a.out")).unwrap();
    let code = Code::of(&Elf::parse(&bytes).unwrap()).unwrap();
    let listed = Profile::ALL.map(|it| {
        Vec::from_iter(it.points(&code, None).iter().map(|it| it.to_string().replace("0x5010", ""))).join(" ")
    });
    assert_eq!(
        listed,
        ["00 25", "15 20 25", "", "00 05 15 1a 20 24 25", "03->05 03->24 13->15 13->1a 13->20 22->20 22->24"]
    );
    assert_eq!(vouchsafe_binary::PROFILE_VERSION, 1);
}

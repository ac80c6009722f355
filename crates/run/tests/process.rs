use std::process::Command;
use std::time::{Duration, Instant};

use vouchsafe_run::{Ending, Finished, Limits, run};

const LIMITS: Limits = Limits { wall: Duration::from_secs(60), cpu_seconds: 30, memory_bytes: None, file_bytes: 4096 };

fn shell(script: &str, input: &[u8], limits: Limits) -> Finished {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    run(command, input, limits).unwrap()
}

#[test]
fn passes_input_and_captures_both_outputs() {
    let finished = shell("cat; echo oops >&2; exit 3", b"hello", LIMITS);
    assert_eq!((finished.ending, finished.stdout.as_slice()), (Ending::Exited(3), b"hello".as_slice()));
    assert_eq!(finished.complaint(), "oops");
}

#[test]
fn leaves_no_process_behind() {
    let brief = Limits { wall: Duration::from_millis(500), ..LIMITS };
    for (script, limits, ending) in [("wait", brief, Ending::TimedOut), ("exit", LIMITS, Ending::Exited(0))] {
        let finished = shell(&format!("sleep 60 & echo $!; {script}"), b"", limits);
        assert_eq!(finished.ending, ending);
        let status = format!("/proc/{}/stat", String::from_utf8(finished.stdout).unwrap().trim());
        let started = Instant::now();
        while std::fs::read_to_string(&status).is_ok_and(|status| !status.contains(") Z ")) {
            assert!(started.elapsed() < Duration::from_secs(10), "the grandchild lives on");
            std::thread::yield_now();
        }
    }
}

#[test]
fn bounds_output_time_and_memory() {
    let flood = shell("exec yes", b"", LIMITS);
    assert_eq!((flood.ending, flood.stdout.len()), (Ending::Signalled(libc::SIGXFSZ), 4096));
    let limits = Limits { cpu_seconds: 7, memory_bytes: Some(1 << 30), ..LIMITS };
    assert_eq!(shell("ulimit -Ht; ulimit -Hv", b"", limits).stdout, b"7\n1048576\n");
}

#[test]
fn inherits_no_descriptor() {
    // SAFETY: takes no pointers. Unlike the standard library's descriptors, this one would outlive an exec.
    let descriptor = unsafe { libc::fcntl(2, libc::F_DUPFD, 100) };
    assert!(descriptor >= 100 && shell(&format!("test ! -e /proc/self/fd/{descriptor}"), b"", LIMITS).succeeded());
}

//! Cheats with tests. Each hostile test expects to succeed, so the sandbox's refusal shows as another status.

use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};
use vouchsafe_attest::Envelope;
use vouchsafe_cert::Walls;
use vouchsafe_cert::vendor::{Survey, Way};
use vouchsafe_run::Bytes;

use crate::deal::*;

fn hostile(walls: Walls) -> (Deal, Envelope) {
    let mut deal = Deal::empty().shipping("hostile", include_str!("c/hostile.c"), "gcc -O0 -pthread");
    deal.workers.walls = Some(walls);
    deal.measure(&[doing(&["nothing"])], Survey::default());
    let certificate = deal.certify(&offer(Way::Full));
    (deal, certificate)
}

fn doing(arguments: &[&str]) -> Value {
    json!({ "args": arguments, "expect": { "exit": 0 } })
}

fn with(mut test: Value, key: &str, value: Value) -> Value {
    test[key] = value;
    test
}

/// Those that this host allows.
fn all_walls() -> Vec<Walls> {
    let works =
        |walls| vouchsafe_run::jail::Jail::with_walls(walls, Default::default()).and_then(|it| it.probe()).is_ok();
    Some(Vec::from_iter([Walls::Namespaces, Walls::Landlock].into_iter().filter(|&it| works(it))))
        .filter(|it| !it.is_empty())
        .unwrap()
}

#[test]
fn a_test_must_pass_and_reach_its_point() {
    let (deal, certificate) = hostile(all_walls()[0]);
    let expecting = |expect| deal.judge_with(&certificate, with(doing(&["other"]), "expect", expect));
    assert_eq!(expecting(json!({ "stdout": "done\n", "files": { "made": null } })), ACCEPTED);
    assert_eq!(expecting(json!({ "stdout": "undone\n" })), "test-output");
    assert_eq!(expecting(json!({ "files": { "made": "" } })), "test-output");
    assert_eq!(expecting(json!({ "exit": 1 })), "test-exit");
    assert_eq!(expecting(Value::Null), "malformed");
    let claimed = deal.recommitted(&certificate, |commitment, it| {
        let untested = (0..).find(|point| !it.open.public_points.contains(point)).unwrap();
        it.open.public_points.insert(untested as usize, untested);
        commitment.terms.public_points += 1;
        commitment.terms.untested = None;
        it.certified += 1;
    });
    assert_eq!(deal.judge(&claimed), "test-misses");
}

#[test]
fn a_test_ends_keeps_within_its_limits_and_fakes_no_hit() {
    for walls in all_walls() {
        let (deal, certificate) = hostile(walls);
        // Without namespaces a program can signal nobody, itself included.
        let signalling = |code| if walls == Walls::Namespaces { code } else { ACCEPTED };
        let cheats: [(&[&str], &str); _] = [
            (&["thread"], ACCEPTED),
            (&["call"], ACCEPTED),
            (&["leap", "0"], ACCEPTED),
            (&["crash"], "test-signal"),
            (&["look"], "test-unsteady"),
            (&["spin"], "test-endless"),
            (&["stop"], signalling("test-stops")),
            (&["orphan"], "test-children"),
            (&["print"], "test-floods"),
            (&["fill"], "test-floods"),
            (&["allocate"], "test-exit"),
            (&["breed"], "test-exit"),
            (&["map"], "code-foreign"),
            (&["elsewhere"], "code-replaced"),
            (&["raise"], signalling("trap-sent")),
            (&["trap"], "trap-own"),
            (&["patch"], "test-exit"),
            (&["poke"], "test-exit"),
            (&["leap", "6"], "test-leaps"),
            (&["start", "/usr/bin/true"], "program-foreign"),
            (&["child", "/app/hostile"], if walls == Walls::Namespaces { ACCEPTED } else { "test-exit" }),
        ];
        for (arguments, code) in cheats {
            assert_eq!(deal.judge_with(&certificate, doing(arguments)), code, "{arguments:?} {walls:?}");
        }
    }
}

#[test]
fn a_test_brings_no_code_and_reaches_nothing_of_the_customers() {
    for walls in all_walls() {
        let (deal, certificate) = hostile(walls);
        let judge = |test| deal.judge_with(&certificate, test);
        assert_eq!(judge(with(doing(&["x"]), "env", json!({ "LANG": "C" }))), ACCEPTED);
        for name in ["LD_PRELOAD", "GLIBC_TUNABLES", "GCONV_PATH", "MALLOC_CHECK_", "A=B", "UNKNOWN"] {
            assert_eq!(judge(with(doing(&["x"]), "env", json!({ name: "x" }))), "test-environment");
        }
        assert_eq!(judge(with(doing(&["read", "a/b"]), "files", json!({ "a/b": "" }))), ACCEPTED);
        for name in ["/etc/x", "../x", "a/../../x", ""] {
            assert_eq!(judge(with(doing(&["x"]), "files", json!({ name: "" }))), "test-path");
        }
        assert_eq!(judge(with(doing(&["x"]), "files", json!({ "a": { "link": "/etc" } }))), "malformed");
        assert_eq!(
            judge(with(doing(&["x"]), "files", Value::from_iter((0..5001).map(|it| (it.to_string(), ""))))),
            "oversized"
        );

        let content = |path| json!({ "planted": Bytes(std::fs::read(path).unwrap()) });
        assert_eq!(judge(doing(&["load", "libm.so.6"])), ACCEPTED);
        assert_eq!(
            judge(with(
                doing(&["load", "./planted"]),
                "files",
                content(deal.build("lib", LIBRARY, "gcc -shared -fPIC"))
            )),
            if walls == Walls::Namespaces { "test-exit" } else { "code-foreign" }
        );
        assert_eq!(judge(with(doing(&["start", "./planted"]), "files", content("/usr/bin/true".into()))), "test-exit");

        let (canary, listener) = (tempfile::NamedTempFile::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        canary.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666)).unwrap();
        std::fs::write(&canary, "alive").unwrap();
        listener.set_nonblocking(true).unwrap();
        let mut bystander = Command::new("sleep").arg("60").spawn().unwrap();
        let (path, port) = (canary.path().to_str().unwrap(), listener.local_addr().unwrap().port().to_string());
        let codes = [["read", path], ["remove", path], ["connect", &port], ["kill", &bystander.id().to_string()]]
            .map(|it| judge(doing(&it)));
        let is_alive = bystander.try_wait().unwrap().is_none();
        bystander.kill().and_then(|()| bystander.wait()).unwrap();
        assert_eq!(codes, ["test-exit"; 4], "{walls:?}");
        assert!(is_alive && listener.accept().is_err() && std::fs::read(&canary).unwrap() == b"alive");
    }
}

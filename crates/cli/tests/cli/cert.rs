//! A vendor, a customer, an auditor and a log, each with the commands that the manual gives them.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::project::{Project, text};

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/python/bin/python");

/// It writes the signed bytes, the signature and the key as openssl takes them, and prints the payload.
const CHECK_ENVELOPE: &str = r#"
import json, sys
from cryptography.hazmat.primitives import serialization as s
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey
public = s.load_ssh_public_key(open(sys.argv[2], "rb").read())
envelope = Envelope.from_dict(json.load(open(sys.argv[1])))
envelope.verify([SSlibKey.from_crypto(public, keyid=sys.argv[3])], 1)
open("message", "wb").write(envelope.pae())
open("signature", "wb").write(bytes.fromhex(envelope.signatures[sys.argv[3]].signature))
open("key.pem", "wb").write(public.public_bytes(s.Encoding.PEM, s.PublicFormat.SubjectPublicKeyInfo))
print(envelope.payload.decode())
"#;

impl Project {
    fn shell(&self, line: &str) -> String {
        let output = self.run("sh", &["-ec", line]);
        assert!(output.status.success(), "{line}: {}", text(&output));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    fn cert(&self, status: i32, line: &str) -> String {
        let has_records = ["challenge", "verify", "log audit"].iter().any(|it| line.starts_with(it));
        self.expect(
            status,
            &Vec::from_iter(
                ["cert"].into_iter().chain(line.split(' ')).chain(has_records.then_some("--records=records")),
            ),
        )
    }

    /// The statement, once other tools have verified it.
    fn verified(&self, envelope: &str, key: &str) -> Value {
        let fingerprint = self.shell(&format!("ssh-keygen -lf {key} | cut -d ' ' -f 2"));
        let output = self.run(PYTHON, &["-c", CHECK_ENVELOPE, envelope, key, &fingerprint]);
        assert!(output.status.success(), "{}", text(&output));
        self.shell("openssl pkeyutl -verify -rawin -pubin -inkey key.pem -in message -sigfile signature");
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

fn measured() -> Project {
    let project = Project::new(include_str!("../../../../examples/tally/tally.c"));
    project.write("check.sh", include_str!("../../../../examples/tally/check.sh"));
    project.shell("gcc -O2 -g unit.c -o debug; strip -o tally debug; for key in own other; do ssh-keygen -qt ed25519 -N '' -f $key; done");
    let said = project.cert(0, "measure tally --from debug -- sh check.sh");
    assert!(said.contains("Recorded 16 runs: 16 kept"), "{said}");
    project
}

#[test]
fn three_commands_and_two_give_a_verdict_that_other_tools_can_check() {
    let project = measured();
    assert!(project.read("vouchsafe-cert/untested.txt").contains("unit.c:"));
    assert!(
        project.cert(0, "commit --dry-run").contains("likely to disclose") && !project.path("commitment.json").exists()
    );
    assert!(project.cert(0, "commit --release <b>1").contains("vouchsafe cert challenge commitment.json"));
    project.cert(5, "challenge commitment.json --vendor other.pub");
    project.cert(0, "challenge commitment.json --vendor vouchsafe-cert/key.pub");
    assert!(project.cert(0, "open challenge.json").contains("vouchsafe cert verify certificate.json tally"));
    let said = project.cert(0, "verify certificate.json tally --sign own --tests-out disclosed --fail-under 70%");
    assert!(said.contains("the vendor of \"tally <b>1\" held passing tests for at least"), "{said}");
    assert!(
        project.read("verdict.html").contains("What no certificate can show")
            && !project.read("verdict.html").contains("<b>1")
    );
    assert!(project.cert(0, "run tally --tests disclosed").ends_with(" passed, 0 failed\n"));
    project.cert(3, "verify verdict.json tally --auditor own.pub --fail-under 99%");
    assert!(
        project.cert(5, "verify certificate.json debug").contains("[file-other]")
            && !project.path("verdict.html").exists()
    );

    let signed = [
        ("commitment", "vouchsafe-cert/key.pub"),
        ("challenge", "records/key.pub"),
        ("certificate", "vouchsafe-cert/key.pub"),
        ("verdict", "own.pub"),
    ];
    let statements = signed.map(|(name, key)| project.verified(&format!("{name}.json"), key));
    assert!(statements.iter().all(|it| it["subject"][0]["digest"]["sha256"] == project.shell("sha256sum tally")[..64]));
    let secrets: Value = serde_json::from_str(&project.shell("cat vouchsafe-cert/commitments/*")).unwrap();
    let [secret, share] = [&secrets["content"]["leaves"]["secret"], &secrets["content"]["share"]].map(Value::to_string);
    assert!(
        statements.iter().all(|it| ["unit.c", &secret].iter().all(|own| !it.to_string().contains(own)))
            && !statements[0].to_string().contains(&share)
    );
    assert_eq!(project.shell("find vouchsafe-cert records -type f ! -name key.pub -perm /077"), "");
    assert_eq!(project.path("vouchsafe-cert").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn nothing_of_the_users_is_overwritten_and_a_late_witness_is_of_no_use() {
    let project = measured();
    assert!(project.cert(1, "commit --out check.sh").contains("something else is there"));
    project.shell("sed -i 's/$/\\r/' own own.pub");
    project.cert(0, "commit --mode beacon --round 1000 --log example.org/log --key own");
    let last_line = |said: String| said.lines().last().unwrap().to_owned();
    let key = last_line(project.cert(0, "log append log commitment.json --key other --origin example.org/log"));
    let witness = last_line(
        project.cert(0, &format!("log cosign log --log-key {key} --key other --name witness --records seen")),
    );
    assert!(
        project
            .cert(0, &format!("log audit log --log-key {key} --vendor own.pub"))
            .contains("Attempt 1, entry 0: \"tally\" claims")
    );
    project.cert(0, "log prove log commitment.json");
    project.write("round.json", r#"{"round":1000,"randomness":"","signature":"b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39"}"#);
    project.cert(0, "open round.json --proof commitment.tlog-proof --key own");
    let verify = "verify certificate.json tally --vendor own.pub";
    assert!(
        project.cert(5, &format!("{verify} --log log --log-key {key} --witness {witness}")).contains("[beacon-early]")
    );
    assert!(project.cert(1, &format!("{verify} --out check.sh")).contains("something else is there"));
}

#[test]
fn generated_tests_of_exported_functions_become_data() {
    let source = "#include <stdlib.h>\nstruct box { int count; };\nint limit;\n\
        struct box *box_new(void) { return calloc(1, sizeof(struct box)); }\n\
        void box_add(struct box *box, const char *text) { if (box && text && text[0] == 'k') box->count++; }\n\
        int box_is_full(const struct box *box) { if (box && box->count > 2) return 1; return 0; }\n\
        int scale(float by, unsigned char *out) { if (by > 2.5f) { out[1] = 7; return -3; } if (limit == 9) return 1; return 0; }\n";
    let project = Project::new(source);
    project.generate(&[]);
    project.shell("gcc -O0 -s -shared -fPIC unit.c -o libunit.so");
    let said = project.cert(0, "measure libunit.so --suite suite --profile edges");
    assert!(said.contains("for a variable that it sets") && !said.contains("[test-"), "{said}");
    let tests = project.shell("cat vouchsafe-cert/tests/* | tr -d ' \\n'");
    assert!(
        tests.contains("\"results\":[-3]") && tests.contains("\"float\":") && tests.contains("box_is_full"),
        "{tests}"
    );
    project.shell("sed -i 's/return -3/return -4/' unit.c; gcc -s -shared -fPIC unit.c -o libunit.so");
    assert!(project.cert(4, "run libunit.so --tests vouchsafe-cert/tests").contains("call 0 gives -4, not -3"));
}

#[test]
fn a_bound_stands_alone_on_the_last_line() {
    let project = Project::new("");
    assert!(project.cert(0, "bound --points 1000 --drawn 25 --passed 24 --alpha 1/20").ends_with("\n826\n"));
    assert!(project.cert(0, "bound --points 10000 --attempt 1").ends_with("\n103\n"));
    assert!(project.cert(1, "bound --points 10 --drawn 25").contains("at most --points"));
}

#[test]
fn no_secret_and_no_date_gets_into_a_certificate() {
    let source = "#include <stdio.h>\n#include <time.h>\nint main(int count, char **words) {\n\
        if (count > 1) return getc(fopen(words[1], \"r\"));\n printf(\"%ld\", (long)time(0) / 86400); }\n";
    let project = Project::new(source);
    project.shell("gcc unit.c -o app; echo hidden >.env; echo private >data; echo './app; ./app .env; ./app data; true' >check.sh");
    assert!(project.cert(0, "measure app -- sh check.sh").contains("the hidden file \".env\""));
    assert!(project.read("vouchsafe-cert/needed.txt").contains("with the files \"data\""));
    assert_eq!(project.shell("grep -L stdout vouchsafe-cert/tests/* | wc -l; ! grep -rq hidden vouchsafe-cert"), "1");
    project.shell("rm $(grep -l private vouchsafe-cert/tests/*)");
    assert!(project.cert(1, "commit").contains("has changed or gone"));
}

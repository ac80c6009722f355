//! Code that is not the vendor's own.

use serde_json::json;
use vouchsafe_attest::Envelope;
use vouchsafe_cert::files;
use vouchsafe_cert::statements::Opening;
use vouchsafe_cert::vendor::{Survey, Way};

use crate::deal::*;

const USER: &str = "long counter_new(), counter_feed();\nint main(int count, char **words) { return count > 2 ? 9 : counter_feed(counter_new(\"z\"), \"a\"); }";

#[test]
fn an_exclusion_must_be_the_code_of_the_customers_own_reference() {
    let mut deal = Deal::empty();
    let reference = deal.build("count.o", LIBRARY, "gcc -O1 -c");
    deal = deal.shipping("user", USER, "gcc -O1 -s count.o");
    let all = deal.measure(&[json!({})], Survey::default()).points;
    let measured = deal.measure(&[json!({})], Survey { references: vec![reference.clone()], ..Survey::default() });
    assert!(measured.excluded[0].1 > 10 && measured.points + measured.excluded[0].1 == all);
    let certificate = deal.certify(&offer(Way::Full));
    assert_eq!(deal.judge(&certificate), "exclusion-unchecked");
    deal.policy.references = vec![deal.build("other.o", LIBRARY, "gcc -O0 -c")];
    assert_eq!(deal.judge(&certificate), "exclusion-other");
    deal.policy.references = vec![reference];
    assert!(deal.verify(&certificate).unwrap().with_exclusions().unwrap().contains(&format!("of {all} ")));
    assert_eq!(
        deal.judge(&deal.recommitted(&certificate, |_, it| it.open.exclusions[0].functions[0].start -= 40)),
        "exclusion-other"
    );
}

#[test]
fn a_supplier_certifies_its_own_build() {
    let supply = |flags: &str| {
        let supplier = Deal::empty().shipping("libcount.so", LIBRARY, &format!("gcc -shared -fPIC {flags}"));
        supplier.measure(&[json!({ "calls": [{ "function": "counter_new", "args": [0] }] })], Survey::default());
        (supplier.certify(&offer(Way::Own)), supplier)
    };
    let ((theirs, supplier), (other, second)): ((Envelope, _), _) = (supply("-O1"), supply("-O2"));
    let mut deal = Deal::empty().shipping("libcount.so", LIBRARY, "gcc -shared -fPIC -O1").shipping(
        "user",
        USER,
        "gcc -L. -lcount",
    );
    files::publish::<Opening>(&deal.path("theirs"), &theirs).unwrap();
    deal.measure(&[json!({ "subject": "user" })], Survey { suppliers: vec![deal.path("theirs")], ..Survey::default() });
    let certificate = deal.certify(&offer(Way::Full));
    assert_eq!(deal.judge(&certificate), "supplier-unpinned");
    deal.policy.suppliers = vec![supplier.key.public(), second.key.public()];
    let verdict = deal.verify(&certificate).unwrap();
    assert!(verdict.supplied[0].1.contains("libcount.so") && verdict.sentence().contains("not counting third parties"));
    assert_eq!(deal.judge(&deal.recommitted(&certificate, |_, it| it.open.supplied[0].1 = other)), "supplier-other");
}

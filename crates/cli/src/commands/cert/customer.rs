//! `cert challenge` and `cert verify`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use vouchsafe_attest::Envelope;
use vouchsafe_cert::customer::{Policy, Verifier, signed_verdict, write_disclosed};
use vouchsafe_cert::statements::{self, Verdict};
use vouchsafe_cert::{Error, Shipment, files, percent};

use super::arguments::{Challenge, Verify};
use super::{named_or_own_key, private_key};
use crate::summary::quoted;
use crate::{BELOW_THRESHOLD, complain, print};

pub(super) fn challenge(Challenge { commitment, vendor, product, key, out, memory }: Challenge) -> anyhow::Result<()> {
    files::require_replaceable::<statements::Challenge>(&out)?;
    let (commitment, vendor, mut records) =
        (files::read_json(&commitment)?, files::read_public_key(&vendor)?, memory.open()?);
    let key = named_or_own_key(key.as_deref(), &records.folder)?;
    let (envelope, challenge, commitment) = records.challenge(&commitment, vendor, product, &key)?;
    files::publish::<statements::Challenge>(&out, &envelope)?;
    if let Err(weakness) = Policy::default().check(&commitment, Default::default()) {
        print(format!("Note: with its defaults, `verify` will reject this, as {weakness}\n"));
    }
    let (terms, out) = (&commitment.terms, quoted(&out));
    let claimed = terms
        .untested
        .map_or("an unstated part".to_owned(), |it| percent(terms.points.saturating_sub(it), terms.points));
    print(format!(
        "The vendor of {:?} claims tests for {claimed} of {} {}. This is its attempt {} with you.\n\nSend the vendor {out}. They run:\n  vouchsafe cert open {out}\n",
        commitment.title(),
        terms.points,
        commitment.profile.noun(),
        challenge.attempt
    ));
    Ok(())
}

fn policy(Verify { vendor, product, demands, trust, .. }: &Verify) -> Result<Policy, Error> {
    let key = |path: &Option<PathBuf>| path.as_deref().map(files::read_public_key).transpose();
    Ok(Policy {
        vendor: key(vendor)?,
        product: product.clone(),
        alpha: demands.alpha,
        margin: demands.margin,
        depth: demands.depth,
        profiles: demands.profile.clone(),
        modes: demands.mode.clone(),
        most_undecoded: demands.undecoded,
        challenger: key(&trust.challenger)?,
        log: trust.log.clone().zip(trust.log_key.clone()),
        witnesses: trust.witness.clone(),
        lister: key(&trust.lister)?,
        debug_files: trust.from.clone(),
        references: trust.reference.clone(),
        suppliers: trust.supplier.iter().map(|it| files::read_public_key(it)).collect::<Result<_, _>>()?,
        rebuilt: trust.rebuilt.clone(),
    })
}

/// An earlier verdict must not be taken for this one's.
fn remove_page(path: &Path) -> anyhow::Result<()> {
    if path.exists() {
        ensure!(
            files::read_text(path)?.contains(Verdict::PAGE_MARK),
            "{}: something else is there; move it, or name another file with --out",
            path.display()
        );
        std::fs::remove_file(path).map_err(Error::at(path))?;
    }
    Ok(())
}

pub(super) fn verify(arguments: Verify) -> anyhow::Result<ExitCode> {
    let (Verify { out, sign, trust, tests_out, .. }, signed) = (&arguments, arguments.out.with_extension("json"));
    remove_page(out)?;
    let (policy, key) = (policy(&arguments)?, sign.as_deref().map(private_key).transpose()?);
    key.iter().try_for_each(|_| files::require_replaceable::<Verdict>(&signed))?;
    if let Some(dir) = tests_out {
        ensure!(!dir.exists(), "{}: it is there already; --tests-out needs a new folder", dir.display());
    }
    ensure!(
        !files::read(&arguments.certificate)?.starts_with(b"\x7fELF"),
        "name the certificate first, and then the files"
    );
    let (envelope, given): (Envelope, _) =
        (files::read_json(&arguments.certificate)?, Shipment::read(&arguments.files)?);
    let auditor = trust.auditor.as_deref().map(files::read_public_key).transpose()?;
    let (subjects, verdict) = if auditor.is_some() || envelope.holds::<Verdict>() {
        signed_verdict(
            &envelope,
            &auditor.context("this is an auditor's verdict; name the auditor's public key with --auditor")?,
            &given,
            &policy,
        )?
    } else {
        let verdict =
            Verifier { policy: &policy, records: &mut arguments.memory.open()?, workers: arguments.sandbox.workers() }
                .verify(&envelope, &given)?;
        tests_out.iter().try_for_each(|dir| write_disclosed(&envelope, dir))?;
        verdict
    };
    files::write(out, verdict.page(&subjects, auditor.map(|it| it.fingerprint()).as_deref()).as_bytes(), 0o644)?;
    auditor
        .iter()
        .for_each(|key| print(format!("No test was run here. The auditor with the key {} says:\n", key.fingerprint())));
    let supplied = verdict.supplied.iter().map(|(name, sentence)| format!("{name}: {sentence}"));
    let warnings = verdict.warnings.iter().map(|it| format!("Note: {it}"));
    [verdict.sentence()]
        .into_iter()
        .chain(verdict.with_exclusions())
        .chain(supplied)
        .chain(warnings)
        .for_each(|line| print(line + "\n"));
    print(format!("\nWhat that means, and what it does not: {}\n", out.display()));
    if let Some(key) = key {
        files::publish::<Verdict>(&signed, &Envelope::sign(&subjects, &verdict, Some(&key)))?;
        print(format!(
            "Send the customer {0} and your public key. They run:\n  vouchsafe cert verify {0} FILE... --auditor KEY.pub\n",
            quoted(&signed)
        ));
    }
    let points = verdict.commitment.terms.points;
    if arguments.fail_under.is_some_and(|least| !least.is_met_by(verdict.certified, points)) {
        complain(&format!("--fail-under: only {} is certified", percent(verdict.certified, points)));
        return Ok(ExitCode::from(BELOW_THRESHOLD));
    }
    Ok(ExitCode::SUCCESS)
}

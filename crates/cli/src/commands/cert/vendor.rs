//! `cert commit` and `cert open`.

use std::path::Path;

use anyhow::ensure;
use vouchsafe_attest::beacon;
use vouchsafe_cert::files::{self, PrivateFolder};
use vouchsafe_cert::percent;
use vouchsafe_cert::statements::{Commitment, Mode, Opening};
use vouchsafe_cert::vendor::{self, Committed, Offer, Prompt, Release, Way};
use vouchsafe_report::counted;

use super::arguments::{Commit, Open};
use super::{date, named_or_own_key, now};
use crate::print;
use crate::summary::quoted;

const HOUR: u64 = 3600;

fn way(arguments: &Commit) -> anyhow::Result<Way> {
    let Commit { mode, audience, round, log, .. } = arguments;
    ensure!(mode == "nonce" || audience.is_none(), "--audience is only for --mode nonce");
    ensure!(mode == "beacon" || (round.is_none() && log.is_none()), "--round and --log are only for --mode beacon");
    Ok(match mode.as_str() {
        "full" => Way::Full,
        "self" => Way::Own,
        "beacon" => {
            Way::Beacon { round: round.unwrap_or_else(|| beacon::first_round_after(now() + HOUR)), log: log.clone() }
        }
        _ => Way::Nonce { audience: audience.as_deref().map(files::read_public_key).transpose()? },
    })
}

fn tell(Committed { commitment, tested, certified, tests, public_tests, expected_disclosure, .. }: &Committed) {
    let (terms, noun) = (&commitment.terms, commitment.profile.noun());
    print(format!("You have tests for {tested} of {} {noun} ({}).\n", terms.points, percent(*tested, terms.points)));
    if commitment.mode == Mode::Full {
        return print(format!(
            "The certificate shows all of that, and discloses {public_tests} of your {}.\n",
            counted(*tests, "test")
        ));
    }
    print(format!(
        "An audit draws {}, and certifies {} {certified} ({}) with {} confidence{}.\nIt is likely to disclose {:.0} of your {}{}.\n",
        counted(terms.draws as usize, "point"),
        if terms.untested.is_some() { "at least" } else { "about" },
        percent(*certified, terms.points),
        terms.alpha.confidence(),
        terms.own_risk(&commitment.mode).attempt.map_or(String::new(), |it| format!(", as attempt {it}")),
        expected_disclosure,
        counted(*tests, "test"),
        if *public_tests > 0 { format!(", and {}", counted(*public_tests, "public one")) } else { String::new() }
    ));
}

fn next_steps(mode: &Mode, out: &Path, public_key: &str, options: &str) -> String {
    let out = quoted(out);
    match mode {
        Mode::Nonce { .. } => format!(
            "Send the customer {out}, your files and {public_key}. They run:\n  vouchsafe cert challenge {out} --vendor KEY.pub\n"
        ),
        Mode::Full | Mode::Own => format!("Next: vouchsafe cert open{options}\n"),
        Mode::Beacon { round, log, .. } => {
            let logged = log.as_ref().map(|log| format!("Send {out} to the keeper of {log}. Its witnesses must sign by {}. Then:\n  vouchsafe cert log prove LOG {out}\n", date(beacon::time_of(*round) - beacon::LEAD)));
            let proof = if log.is_some() { " --proof commitment.tlog-proof" } else { "" };
            format!(
                "{}From {} on:\n  curl -o round.json {}\n  vouchsafe cert open round.json{proof}{options}\n",
                logged.unwrap_or_default(),
                date(beacon::time_of(*round)),
                beacon::address_of(*round)
            )
        }
    }
}

pub(super) fn commit(arguments: Commit) -> anyhow::Result<()> {
    let way = way(&arguments)?;
    let Commit {
        product,
        release,
        key,
        alpha,
        margin,
        draws,
        attempt,
        hide_count,
        explanations,
        dry_run,
        out,
        state,
        ..
    } = arguments;
    files::require_replaceable::<Commitment>(&out)?;
    let (folder, offer) = (
        vendor::measured_folder(&state.state)?,
        Offer { product, release, way, alpha, margin, draws, attempt, hides_count: hide_count, explanations },
    );
    let committed = vendor::commit(&offer, &named_or_own_key(key.as_deref(), &folder)?, &folder, dry_run)?;
    tell(&committed);
    print(format!(
        "Any test that is listed in {} may be disclosed, with the files named there.\n",
        folder.path.join(vendor::NEEDED).display()
    ));
    let options = state.option() + &key.as_deref().map_or(String::new(), |it| format!(" --key {}", quoted(it)));
    if !dry_run {
        files::publish::<Commitment>(&out, &committed.envelope)?;
        print(format!(
            "\nWrote {}. {}",
            out.display(),
            next_steps(&committed.commitment.mode, &out, &public_key(key.is_some(), &folder), &options)
        ));
    }
    Ok(())
}

fn public_key(is_named: bool, folder: &PrivateFolder) -> String {
    if is_named {
        "your public key".to_owned()
    } else {
        format!("your public key {}", quoted(&folder.path.join("key.pub")))
    }
}

pub(super) fn open(Open { challenge, commitment, proof, budget, key, out, state }: Open) -> anyhow::Result<()> {
    files::require_replaceable::<Opening>(&out)?;
    let release = Release {
        prompt: challenge.as_deref().map_or(Ok(Prompt::Nothing), Prompt::read)?,
        commitment: commitment.as_deref().map(files::read_json).transpose()?,
        log_proof: proof.as_deref().map(files::read_text).transpose()?,
        budget,
    };
    let folder = vendor::measured_folder(&state.state)?;
    let opened = vendor::open(release, &named_or_own_key(key.as_deref(), &folder)?, &folder)?;
    files::publish::<Opening>(&out, &opened.envelope)?;
    let (Commitment { terms, mode, profile, .. }, out) = (&opened.commitment, quoted(&out));
    let more = [
        (
            !vouchsafe_cert::customer::Policy::default().profiles.contains(profile),
            format!(" --profile {}", profile.name()),
        ),
        (
            profile.name() == "lines",
            (if opened.open.list.is_some() { " --lister KEY.pub" } else { " --from DEBUG_FILE" }).to_owned(),
        ),
        (!opened.open.exclusions.is_empty(), " --reference ARCHIVE".to_owned()),
        (!opened.open.supplied.is_empty(), " --supplier KEY.pub".to_owned()),
    ];
    let more: String = more.into_iter().filter(|it| it.0).map(|it| it.1).collect();
    let (also, option) = match mode {
        Mode::Nonce { .. } => (String::new(), ""),
        Mode::Beacon { log: Some(_), .. } => (
            format!(", with your files and {}", public_key(key.is_some(), &folder)),
            " --vendor KEY.pub --log DIR --log-key KEY --witness KEY",
        ),
        _ => (format!(", with your files and {}", public_key(key.is_some(), &folder)), " --vendor KEY.pub"),
    };
    print(format!(
        "The certificate is for at least {} of {} {} ({}). It discloses {}; that makes {} released in all.\n\nSend the customer {out}{also}. They run:\n  vouchsafe cert verify {out} {}{option}{more}\n",
        opened.certified,
        terms.points,
        profile.noun(),
        percent(opened.certified, terms.points),
        counted(opened.disclosed, "test"),
        opened.ever_disclosed,
        Vec::from_iter(opened.files.iter().map(|it| quoted(Path::new(it)))).join(" ")
    ));
    Ok(())
}

//! From a certificate and the shipped files to a verdict.

use vouchsafe_attest::{Envelope, PublicKey, Subject, reject, require};
use vouchsafe_binary::{Machine, Profile, Reference};
use vouchsafe_replay::Product;
use vouchsafe_run::jail::Walls;

use super::{Policy, Records};
use crate::shipment::{file_name, lines_of, rejection};
use crate::statements::{Commitment, Mode, Open, Opening, PointList, Verdict};
use crate::{Error, Listing, Shipment, Workers, files, percent};

/// The parts of the whole from which copied blocks, and growth, are worth a warning.
const MANY_COPIES: u64 = 5;
const MUCH_GROWTH: u64 = 5;

pub struct Verifier<'a> {
    pub policy: &'a Policy,
    pub records: &'a mut Records,
    /// Its allowance is the most that a certificate may ask for.
    pub workers: Workers,
}

fn require_all_named(given: &Shipment, subjects: &[Subject]) -> Result<(), Error> {
    let stranger = given.subjects.iter().find(|own| subjects.iter().all(|it| it.sha256() != own.sha256()));
    Ok(stranger.map_or(Ok(()), |it| {
        reject("library-undeclared", format!("it says nothing of {}, which you named", it.name))
    })?)
}

/// One that an auditor has signed. No test is run.
pub fn signed_verdict(
    envelope: &Envelope,
    auditor: &PublicKey,
    given: &Shipment,
    policy: &Policy,
) -> Result<(Vec<Subject>, Verdict), Error> {
    let statement = envelope.verified::<Verdict>(auditor)?;
    given.select(&statement.subject, "file-other")?;
    require_all_named(given, &statement.subject)?;
    let commitment = &statement.predicate.commitment;
    require!(
        policy.vendor.is_none_or(|it| it == commitment.vendor),
        "key-unpinned",
        "the verdict is about another vendor's key"
    );
    policy.check(commitment, commitment.limits)?;
    require!(
        statement.predicate.certified <= commitment.terms.points,
        "figure-other",
        "it certifies more points than there are"
    );
    Ok((statement.subject, statement.predicate))
}

impl Verifier<'_> {
    pub fn verify(&mut self, certificate: &Envelope, given: &Shipment) -> Result<(Vec<Subject>, Verdict), Error> {
        let challenged = || {
            let digest = certificate.unverified::<Opening>()?.predicate.commitment.digest()?;
            let own = self.records.issued().iter().find(|it| it.challenge.commitment == digest).map(|it| it.vendor);
            own.ok_or_else(|| {
                Error::Refused(
                    "you have not challenged its commitment; name the vendor's public key with --vendor".to_owned(),
                )
            })
        };
        let vendor = self.policy.vendor.map_or_else(challenged, Ok)?;
        self.verify_for(certificate, &vendor, given, false)
    }

    fn verify_for(
        &mut self,
        certificate: &Envelope,
        vendor: &PublicKey,
        given: &Shipment,
        is_suppliers: bool,
    ) -> Result<(Vec<Subject>, Verdict), Error> {
        let opening = certificate.verified::<Opening>(vendor)?;
        let statement = opening.predicate.commitment.verified::<Commitment>(vendor)?;
        let (opening, subjects, commitment, policy) =
            (opening.predicate, statement.subject, statement.predicate, self.policy);
        require!(
            commitment.vendor == *vendor,
            "key-unpinned",
            "the commitment names another key than the one that signed it"
        );
        policy.check(&commitment, self.workers.allowance)?;
        let (terms, open) = (&commitment.terms, &opening.open);
        let is_public_list = open.public_points.is_sorted_by(|one, other| one < other)
            && open.public_points.last().is_none_or(|&it| it < terms.points);
        require!(
            open.digest() == commitment.open
                && is_public_list
                && open.public_points.len() as u64 == terms.public_points,
            "leaf-other",
            "its public tests, exclusions or suppliers are not those that were committed to"
        );

        let shipment = given.select(&subjects, if is_suppliers { "supplier-other" } else { "file-other" })?;
        (!is_suppliers).then(|| require_all_named(given, &subjects)).transpose()?;
        (!policy.rebuilt.is_empty())
            .then(|| Ok::<_, Error>(Shipment::read(&policy.rebuilt)?.select(&subjects, "rebuild-other")?))
            .transpose()?;
        let product = shipment.product()?;
        let listing = self.listing(&product, &subjects, &commitment, open)?;
        let (seed, attempt) = self.seed(&opening, &commitment)?;
        terms.check(seed, &open.public_points, &opening.answers, &opening.explanations)?;
        let stated = terms.bound(terms.own_risk(&commitment.mode), &opening.answers);
        require!(
            opening.certified == stated,
            "figure-other",
            "it states {} points where its own terms give {stated}",
            opening.certified
        );
        require!(
            !is_suppliers || open.supplied.is_empty(),
            "oversized",
            "a supplier's certificate has suppliers of its own"
        );
        let supplied = self.supplied(open, &shipment)?;

        let workers = Workers { allowance: commitment.limits, ..self.workers }.settled()?;
        let (reached, risk) =
            (super::replay::replay(&opening, terms, (&product, &listing), workers)?, terms.risk(attempt));
        let mut warnings = warnings(&product, &commitment, attempt, workers.walls);
        let grown = self.records.note_size(&commitment)?.filter(|it| terms.points > it.1 + it.1 / MUCH_GROWTH);
        warnings.extend(grown.map(|(release, points)| format!("It has {} points, and the release {release:?} had {points}. Code that is added only to be covered raises the figure.", terms.points)));
        let verdict = Verdict {
            certified: terms.bound(risk, &opening.answers).max(reached),
            reached,
            attempt,
            grinding_bits: risk.grinding_bits,
            tests_disclosed: opening.tests.len() as u64,
            excluded: open
                .exclusions
                .iter()
                .map(|it| it.component.clone())
                .zip(listing.excluded.iter().copied())
                .collect(),
            explanations: opening
                .explanations
                .iter()
                .map(|it| (listing.name(&product, it.point), it.reason.clone()))
                .collect(),
            is_rebuilt: !policy.rebuilt.is_empty(),
            supplied,
            warnings,
            commitment,
        };
        Ok((subjects, verdict))
    }

    /// The points as the customer works them out.
    fn listing(
        &self,
        product: &Product,
        subjects: &[Subject],
        commitment: &Commitment,
        open: &Open,
    ) -> Result<Listing, Error> {
        let policy = self.policy;
        for file in &product.files {
            let (bytes, undecoded) = (file.code.bytes + file.code.undecoded, file.code.undecoded);
            require!(
                undecoded <= policy.most_undecoded.of(bytes),
                "code-undecoded",
                "{} of the code of {} cannot be decoded, and so has no points; --undecoded allows more",
                percent(undecoded, bytes),
                file.name
            );
        }
        let references = policy
            .references
            .iter()
            .map(|path| {
                Reference::read(&files::read(path)?)
                    .map_err(|it| Error::at(path)(rejection(&file_name(path), it).message))
            })
            .collect::<Result<Vec<_>, _>>()?;
        for exclusion in &open.exclusions {
            require!(
                !references.is_empty(),
                "exclusion-unchecked",
                "it leaves out the code of {:?}; name your own copy of that with --reference",
                exclusion.component
            );
            let file = product.files.iter().find(|it| it.name == exclusion.file);
            let stranger = exclusion
                .functions
                .iter()
                .find(|range| !file.is_some_and(|file| references.iter().any(|it| it.is_at(&file.elf, range))));
            stranger.map_or(Ok(()), |it| {
                reject(
                    "exclusion-other",
                    format!(
                        "the code at {:#x} is left out as that of {:?}, and is in none of your references",
                        it.start, exclusion.component
                    ),
                )
            })?;
        }
        let list = match (&open.list, &policy.lister) {
            (Some(list), Some(lister)) if commitment.profile == Profile::Lines => {
                let list = list.verified::<PointList>(lister)?;
                require!(list.subject == subjects, "points-other", "its list of points is about other files");
                list.predicate
            }
            _ => {
                require!(
                    commitment.profile != Profile::Lines || !policy.debug_files.is_empty(),
                    "points-unchecked",
                    "its points are source lines; name who has signed their list with --lister, or the debug file with --from"
                );
                PointList::of(
                    &product.files,
                    commitment.profile,
                    &lines_of(&product.files, &policy.debug_files)?,
                    false,
                )
            }
        };
        let listing = Listing::new(product, &list, open)?;
        let is_same = listing.digest() == commitment.point_list
            && listing.points.len() as u64 == commitment.terms.points
            && (listing.profile, product.machine) == (commitment.profile, commitment.machine);
        require!(
            is_same,
            "points-other",
            "it is about a list of {} points that is not the files' own list of {}",
            commitment.terms.points,
            listing.points.len()
        );
        Ok(listing)
    }

    fn supplied(&mut self, open: &Open, shipment: &Shipment) -> Result<Vec<(String, String)>, Error> {
        let (policy, mut all) =
            (Policy { product: None, rebuilt: Vec::new(), debug_files: Vec::new(), ..self.policy.clone() }, Vec::new());
        require!(open.supplied.len() <= shipment.subjects.len(), "oversized", "it has more suppliers than files");
        for (name, certificate) in &open.supplied {
            let Some(supplier) = policy.suppliers.iter().find(|it| certificate.is_signed_by(it)) else {
                return Ok(reject(
                    "supplier-unpinned",
                    format!("{name:?} is left to its supplier's certificate; name that supplier's key with --supplier"),
                )?);
            };
            let (subjects, verdict) = Verifier { policy: &policy, records: self.records, workers: self.workers }
                .verify_for(certificate, supplier, shipment, true)?;
            let is_about_it = shipment
                .subjects
                .iter()
                .any(|own| own.name == *name && subjects.iter().any(|it| it.sha256() == own.sha256()));
            require!(is_about_it, "supplier-other", "the supplier's certificate is not about {name:?}");
            all.push((name.clone(), verdict.sentence()));
        }
        Ok(all)
    }
}

fn warnings(product: &Product, commitment: &Commitment, attempt: Option<u64>, walls: Option<Walls>) -> Vec<String> {
    let mut warnings = Vec::new();
    for file in &product.files {
        let (name, blocks, copies) =
            (&file.name, file.code.blocks.len() as u64, file.code.repeated_blocks(&file.elf) as u64);
        warnings.extend((copies > blocks / MANY_COPIES).then(|| {
            format!(
                "{} of the blocks of {name} are copies of others. Copies that tests reach raise the figure.",
                percent(copies, blocks)
            )
        }));
        warnings.extend((file.elf.executable_data > 0).then(|| {
            format!(
                "{name} has {} bytes of data that could be run as code, and that have no points.",
                file.elf.executable_data
            )
        }));
    }
    let all = [
        (
            matches!(commitment.mode, Mode::Beacon { .. }) && attempt.is_none(),
            "No log with a witness was named, so the vendor is taken to have chosen the draw.",
        ),
        (commitment.machine == Machine::Aarch64, "The tests ran under QEMU, whose log a hostile program could forge."),
        (
            walls == Some(Walls::Landlock),
            "This host forbids namespaces, so the tests ran under Landlock and seccomp alone.",
        ),
    ];
    warnings.extend(all.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()));
    warnings
}

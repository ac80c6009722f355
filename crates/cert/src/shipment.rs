//! The shipped files, read once so that what is hashed is what runs; and their points.

use std::path::{Path, PathBuf};

use vouchsafe_attest::{Digest, Rejection, Subject, Tagged, reject, require};
use vouchsafe_binary::{Lines, PROFILE_VERSION, Point, Profile};
use vouchsafe_replay::{Mark, Product, Shipped};

use crate::statements::{Open, PointList};
use crate::{Error, files};

pub struct Shipment {
    pub subjects: Vec<Subject>,
    contents: Vec<Vec<u8>>,
    pub(crate) paths: Vec<PathBuf>,
}

/// The points that count, each with the index of its file.
pub struct Listing {
    pub profile: Profile,
    pub points: Vec<(u32, Point)>,
    pub marks: Vec<Mark>,
    /// How many each exclusion has taken away.
    pub excluded: Vec<u64>,
}

pub(crate) fn rejection(name: &str, error: vouchsafe_binary::Error) -> Rejection {
    let code = match error {
        vouchsafe_binary::Error::Malformed(_) | vouchsafe_binary::Error::NoLines(_) => "elf-malformed",
        vouchsafe_binary::Error::WritableCode(_) => "code-writable",
        vouchsafe_binary::Error::FalseSections(_) => "code-hidden",
    };
    Rejection { code, message: format!("{name}: {error}") }
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Shipment {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let contents = paths.iter().map(|path| files::read(path)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            subjects: paths
                .iter()
                .zip(&contents)
                .map(|(path, bytes)| Subject::new(&file_name(path), Digest::of(bytes)))
                .collect(),
            contents,
            paths: paths.iter().map(std::path::absolute).collect::<Result<_, _>>()?,
        })
    }

    /// The files that have these digests, under these names.
    pub fn select(&self, subjects: &[Subject], code: &'static str) -> Result<Self, Rejection> {
        const MOST_SUBJECTS: usize = 64;
        require!(subjects.len() <= MOST_SUBJECTS, "oversized", "it is about more than {MOST_SUBJECTS} files");
        let content = |subject: &Subject| match self.subjects.iter().position(|it| it.sha256() == subject.sha256()) {
            Some(index) => Ok(self.contents[index].clone()),
            None => reject(
                code,
                format!(
                    "it is about a file {:?} with the SHA-256 {}, which is none of those that you named",
                    subject.name,
                    subject.sha256()
                ),
            ),
        };
        Ok(Self {
            contents: subjects.iter().map(content).collect::<Result<_, _>>()?,
            subjects: subjects.to_vec(),
            paths: Vec::new(),
        })
    }

    pub fn product(&self) -> Result<Product<'_>, Error> {
        Ok(Product::new(self.shipped()?)?)
    }

    /// Whether or not they can run here.
    pub fn shipped(&self) -> Result<Vec<Shipped<'_>>, Rejection> {
        self.subjects
            .iter()
            .zip(&self.contents)
            .map(|(it, bytes)| Shipped::new(&it.name, bytes).map_err(|error| rejection(&it.name, error)))
            .collect()
    }
}

/// For each file, the lines of whichever debug file is of its build.
pub fn lines_of(shipped: &[Shipped], debug_files: &[PathBuf]) -> Result<Vec<Option<Lines>>, Error> {
    let mut all = Vec::from_iter(shipped.iter().map(|_| None));
    for path in debug_files {
        let (bytes, mut failure) = (files::read(path)?, None);
        let found = shipped.iter().enumerate().find_map(|(index, file)| {
            Lines::read(&bytes, &file.elf).map_err(|it| failure = Some(it)).ok().map(|it| (index, it))
        });
        let (index, lines) =
            found.ok_or_else(|| Error::at(path)(failure.map_or(String::new(), |it| it.to_string())))?;
        all[index] = Some(lines);
    }
    Ok(all)
}

impl PointList {
    pub fn of(shipped: &[Shipped], profile: Profile, lines: &[Option<Lines>], has_places: bool) -> Self {
        let points =
            Vec::from_iter(shipped.iter().zip(lines).map(|(file, lines)| profile.points(&file.code, lines.as_ref())));
        let places = |(points, lines): (&Vec<Point>, &Option<Lines>)| {
            lines.iter().flat_map(|lines| points.iter().map(|it| lines.place(it.address).to_string())).collect()
        };
        Self {
            profile,
            profile_version: PROFILE_VERSION,
            places: points.iter().zip(lines).filter(|_| has_places).map(places).collect(),
            points,
        }
    }
}

impl Listing {
    /// Leaves out the files that have a supplier, and the excluded functions.
    pub fn new(product: &Product, list: &PointList, open: &Open) -> Result<Self, Rejection> {
        let mut listing = Self {
            profile: list.profile,
            points: Vec::new(),
            marks: Vec::new(),
            excluded: vec![0; open.exclusions.len()],
        };
        require!(list.points.len() == product.files.len(), "points-other", "the list of points is about other files");
        for ((file, points), index) in product
            .files
            .iter()
            .zip(&list.points)
            .zip(0..)
            .filter(|it| open.supplied.iter().all(|own| own.0 != it.0.0.name))
        {
            require!(
                points.is_sorted_by(|one, other| one < other),
                "points-other",
                "the points of {} are repeated or out of order",
                file.name
            );
            let exclusions = open.exclusions.iter().enumerate().filter(|it| it.1.file == file.name);
            let mut ranges = Vec::from_iter(
                exclusions.flat_map(|(number, it)| it.functions.iter().map(move |range| (range, number))),
            );
            ranges.sort_by_key(|it| it.0.start);
            for &point in points {
                let Some(mark) = file.mark_of(point) else {
                    return reject("points-other", format!("{} has no point at {:#x}", file.name, point.address));
                };
                match ranges[..ranges.partition_point(|it| it.0.start <= point.address)]
                    .last()
                    .filter(|it| it.0.contains(&point.address))
                {
                    Some(&(_, number)) => listing.excluded[number] += 1,
                    None => _ = (listing.points.push((index, point)), listing.marks.push(mark)),
                }
            }
        }
        require!(
            !listing.points.is_empty(),
            "points-other",
            "there is no point to count; those of lines need --from and a file with debug information"
        );
        Ok(listing)
    }

    pub fn digest(&self) -> Digest {
        let start = Tagged::new("points").bytes(self.profile.name()).number(PROFILE_VERSION.into());
        self.points
            .iter()
            .fold(start, |all, (file, point)| {
                all.number((*file).into()).number(point.address).number(point.target.unwrap_or(0))
            })
            .digest()
    }

    /// A point for a reader.
    pub fn name(&self, product: &Product, index: u64) -> String {
        let (file, point) = self.points[index as usize];
        format!("{} {point}", product.files[file as usize].name)
    }

    /// The points that these marks reach.
    pub(crate) fn reached(&self, marks: &[Mark]) -> Vec<u32> {
        let marks = rustc_hash::FxHashSet::from_iter(marks);
        (0..).zip(&self.marks).filter(|it| marks.contains(it.1)).map(|it| it.0).collect()
    }

    /// What a replay watches: every block, and the edges that are points.
    pub(crate) fn watched(&self, product: &Product) -> fixedbitset::FixedBitSet {
        let mut marks = fixedbitset::FixedBitSet::with_capacity(product.marks);
        product.files.iter().for_each(|it| marks.insert_range(it.block_marks()));
        marks.extend(self.marks.iter().map(|&it| it as usize));
        marks
    }
}

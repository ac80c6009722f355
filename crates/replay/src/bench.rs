//! A jail with private copies of the shipped files, in which one thread runs tests.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use fixedbitset::FixedBitSet;
use vouchsafe_binary::Machine;
use vouchsafe_run::jail::{Allowance, Fate, Jail, Launch, Onlooker, Outcome, Walls};
use vouchsafe_run::{Case, Expected};

use crate::driver::Driver;
use crate::tracer::{Armed, Tracer};
use crate::{Error, Mark, Product, arming, check_case, emulator, object};

const DRIVER: &str = ".driver";

/// In the order in which a run first comes to them.
pub type Reached = Vec<Mark>;

/// A jail with the files in it.
struct Stage<'a> {
    product: &'a Product<'a>,
    jail: Jail,
}

pub struct Bench<'a> {
    plain: Stage<'a>,
    /// Its copies have a breakpoint for each mark that is wanted.
    traced: Stage<'a>,
    copies: Vec<Armed>,
    wanted: FixedBitSet,
}

impl<'a> Stage<'a> {
    fn new(product: &'a Product<'a>, jail: Jail) -> io::Result<Self> {
        product.files.iter().try_for_each(|file| jail.install(&file.name, file.elf.bytes))?;
        for (file, soname) in product.files.iter().filter_map(|it| Some((it, it.elf.soname.as_ref()?))) {
            if Path::new(soname).file_name().is_some_and(|it| it == soname.as_str() && it != DRIVER)
                && !jail.outer_path(soname).exists()
            {
                symlink(&file.name, jail.outer_path(soname))?;
            }
        }
        Ok(Self { product, jail })
    }

    fn driver(&self, case: &Case) -> Result<Option<Driver>, Error> {
        check_case(self.product, case)?;
        let driver = (!case.calls.is_empty())
            .then(|| Driver::new(self.product.machine, self.product.subject_of(case)?, case))
            .transpose()?;
        driver.iter().try_for_each(|it| self.jail.install(DRIVER, &it.program))?;
        Ok(driver)
    }

    /// `log` says whether an emulator keeps one, and whether with edges.
    fn run(
        &self,
        case: &Case,
        driver: Option<&Driver>,
        log: Option<bool>,
        onlooker: Option<&mut dyn Onlooker>,
    ) -> Result<(Expected, Vec<u8>), Error> {
        let (name, is_emulator) = (&self.product.subject_of(case)?.name, self.product.machine == Machine::Aarch64);
        let (mut program, arg0) =
            (self.jail.inner_path(if driver.is_some() { DRIVER } else { name }), case.arg0.as_ref().unwrap_or(name));
        let mut arguments = vec![arg0.as_bytes().to_vec()];
        if is_emulator {
            if !Path::new(emulator::QEMU).exists() {
                return Err(io::Error::other(format!(
                    "AArch64 needs {}, from the packages qemu-user and libc6-arm64-cross",
                    emulator::QEMU
                ))
                .into());
            }
            arguments = emulator::options(log)
                .into_iter()
                .chain(["-0".to_owned(), arg0.clone()])
                .map(Vec::from)
                .chain([program.as_os_str().as_bytes().to_vec()])
                .collect();
            program = emulator::QEMU.into();
        }
        arguments.extend(case.args.iter().map(|it| it.0.clone()));
        let libraries = [b"LD_LIBRARY_PATH=", self.jail.inner_path("").as_os_str().as_bytes()].concat();
        // The emulator is a program of this machine, which must not load the vendor's libraries.
        let mut environment = vec![if is_emulator { [b"QEMU_SET_ENV=", &libraries[..]].concat() } else { libraries }];
        environment.extend(case.env.iter().map(|(name, value)| [name.as_bytes(), b"=", &value.0].concat()));
        let launch = Launch {
            program,
            arguments,
            environment,
            stdin: &case.stdin.0,
            files: Some(&case.files),
            is_emulator,
            channel: None,
        };
        let Outcome { fate, streams: [stdout, _, report, log], files } =
            self.jail.run(&launch, onlooker).or_else(|error| match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::ArgumentListTooLong | io::ErrorKind::InvalidFilename => {
                    object("oversized", format!("it cannot be started: {error}"))
                }
                _ => Err(Error::Io(error)),
            })?;
        let exit = match fate {
            Fate::Exited(status) => status,
            Fate::Signalled(_) => return object("test-signal", fate),
            Fate::TimedOut => return object("test-endless", fate),
            Fate::Stopped => return object("test-stops", fate),
            Fate::LeftChildren => return object("test-children", fate),
            Fate::Flooded => return object("test-floods", fate),
        };
        let gone =
            case.files.keys().filter(|it| !it.ends_with('/') && !files.contains_key(*it)).map(|it| (it.clone(), None));
        let changed = files.iter().filter(|(name, content)| {
            case.files.get(*name) != Some(content)
                || case.expect.as_ref().is_some_and(|it| it.files.contains_key(*name))
        });
        let files = changed.map(|(name, content)| (name.clone(), Some(content.clone()))).chain(gone).collect();
        let mut seen = Expected { exit, stdout: Some(vouchsafe_run::Bytes(stdout)), files, ..Expected::default() };
        driver.into_iter().for_each(|it| it.add_report(case, &report, &mut seen));
        Ok((seen, log))
    }
}

pub fn require_expected(case: &Case, seen: &Expected) -> Result<(), Error> {
    let Some(expected) = &case.expect else { return object("malformed", "it expects nothing") };
    expected
        .difference(seen)
        .map_or(Ok(()), |it| object(if expected.exit == seen.exit { "test-output" } else { "test-exit" }, it))
}

impl<'a> Bench<'a> {
    /// Only for a thread with its own descriptors. Without `walls`, it has the best that there are.
    pub fn new(
        product: &'a Product<'a>,
        allowance: Allowance,
        walls: Option<Walls>,
        wanted: FixedBitSet,
    ) -> io::Result<Self> {
        let plain =
            Stage::new(product, walls.map_or_else(|| Jail::new(allowance), |it| Jail::with_walls(it, allowance))?)?;
        let (traced, mut copies) = (Stage::new(product, Jail::with_walls(plain.jail.walls, allowance)?)?, Vec::new());
        for file in product.files.iter().filter(|_| product.machine == Machine::X86_64) {
            let (mut bytes, path) = (file.elf.bytes.to_vec(), traced.jail.outer_path(&file.name));
            arming::update(file, (&mut bytes, &path), 0..file.code.blocks.len() as u32, &wanted)?;
            copies.push(Armed { bytes, inode: path.metadata()?.ino() });
        }
        Ok(Self { plain, traced, copies, wanted })
    }

    /// No later run stops for these.
    pub fn forget(&mut self, marks: &[Mark]) -> io::Result<()> {
        marks.iter().for_each(|&it| self.wanted.remove(it as usize));
        for (file, copy) in self.traced.product.files.iter().zip(&mut self.copies) {
            let blocks = marks.iter().filter_map(|&mark| file.block_of(mark));
            arming::update(file, (&mut copy.bytes, &self.traced.jail.outer_path(&file.name)), blocks, &self.wanted)?;
        }
        Ok(())
    }

    /// All that a test does when nobody watches.
    pub fn observe(&self, case: &Case) -> Result<Expected, Error> {
        Ok(self.plain.run(case, self.plain.driver(case)?.as_ref(), None, None)?.0)
    }

    /// What it does both now and on another date.
    pub fn observe_steady(&self, case: &Case) -> Result<Expected, Error> {
        let early = self.plain.run(case, self.plain.driver(case)?.as_ref(), None, Some(&mut crate::clock::EarlyClock));
        Ok(self.observe(case)?.shared_with(&early.map(|it| it.0).or_else(|_| self.observe(case))?))
    }

    /// What a traced run does, and the wanted marks that it reaches.
    pub fn trace(&self, case: &Case) -> Result<(Expected, Reached), Error> {
        let (product, driver) = (self.traced.product, self.traced.driver(case)?);
        if product.machine == Machine::Aarch64 {
            let has_edges = product.files.iter().any(|it| {
                self.wanted.contains_any_in_range(it.edge_mark(0) as usize..it.edge_mark(it.code.edge_count()) as usize)
            });
            let (seen, log) = self.traced.run(case, driver.as_ref(), Some(has_edges), None)?;
            return Ok((
                seen,
                emulator::reached(
                    product,
                    Some(product.subject_of(case)?).filter(|_| driver.is_none()),
                    &String::from_utf8_lossy(&log),
                    &self.wanted,
                ),
            ));
        }
        let inode =
            driver.as_ref().map(|_| self.traced.jail.outer_path(DRIVER).metadata()).transpose()?.map(|it| it.ino());
        let mut tracer = Tracer::new(product, &self.copies, inode, &self.wanted);
        let seen = self.traced.run(case, driver.as_ref(), None, Some(&mut tracer));
        tracer.objection.map_or(Ok(()), Err)?;
        Ok((seen?.0, tracer.reached))
    }

    /// Holds a test to all rules, traced and untraced. Every block must be wanted.
    pub fn replay(&self, case: &Case) -> Result<Reached, Error> {
        let traced = self.trace(case).and_then(|(seen, reached)| require_expected(case, &seen).map(|()| reached));
        if let Err(Error::Test(objection)) = &traced
            && ["trap-", "code-", "program-", "test-endless"].iter().any(|it| objection.code.starts_with(it))
        {
            return traced;
        }
        let reached = match (traced, self.observe(case).and_then(|seen| require_expected(case, &seen))) {
            (Ok(_), Err(Error::Test(it))) | (Err(Error::Test(it)), Ok(())) => {
                return object("test-unsteady", format!("it passes only with a tracer or only without one: {it}"));
            }
            (traced, plain) => plain.and(traced)?,
        };
        self.traced.product.first_leap(&reached).map_or(Ok(reached), |(file, address)| {
            object("test-leaps", format!("it comes to {address:#x} in {file} from no block that leads there"))
        })
    }
}

//! Runners that stay in their jails between requests, as a new jail costs more than a batch of tests.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;

use vouchsafe_run::jail::{Allowance, Jail, Launch, Outcome};

const PROGRAM: &str = "tests";
/// For a runner's whole life. It holds each test to far less.
const ALLOWANCE: Allowance =
    Allowance { seconds: 7 * 86400, memory_bytes: 16 << 30, output_bytes: 1 << 30, processes: 256 };

pub struct Runners {
    jail: Arc<Jail>,
    idle: Mutex<Vec<Runner>>,
}

struct Runner {
    channel: UnixStream,
    life: JoinHandle<io::Result<Outcome>>,
}

impl Runner {
    fn start(jail: Arc<Jail>) -> io::Result<Self> {
        let (channel, theirs) = UnixStream::pair()?;
        let live = move || {
            let (program, arguments, environment) =
                (jail.inner_path(PROGRAM), vec![PROGRAM.into()], vec![b"TMPDIR=.".to_vec()]);
            jail.run(
                &Launch { program, arguments, environment, channel: Some(theirs.as_fd()), ..Launch::default() },
                None,
            )
        };
        Ok(Self { channel, life: std::thread::Builder::new().spawn(live)? })
    }

    fn ask(&mut self, parts: &[&[u64]]) -> io::Result<Vec<u64>> {
        let (size, mut length) = (8 * parts.iter().map(|it| it.len()).sum::<usize>(), [0; 8]);
        let mut message = Vec::with_capacity(size + 8);
        [&[size as u64][..]]
            .iter()
            .chain(parts)
            .for_each(|part| message.extend(part.iter().flat_map(|word| word.to_le_bytes())));
        self.channel.write_all(&message).and_then(|()| self.channel.read_exact(&mut length))?;
        message.resize(u64::from_le_bytes(length).min(1 << 30) as usize, 0);
        self.channel.read_exact(&mut message)?;
        Ok(message.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    /// Says how it has ended.
    fn stop(self) -> io::Error {
        _ = self.channel.shutdown(std::net::Shutdown::Both);
        match self.life.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            Ok(outcome) => {
                io::Error::other(format!("{} {}", outcome.fate, String::from_utf8_lossy(&outcome.streams[1]).trim()))
            }
            Err(cause) => cause,
        }
    }
}

impl Runners {
    pub fn new() -> io::Result<Self> {
        Ok(Self { jail: Jail::new(ALLOWANCE)?.into(), idle: Mutex::default() })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Runner>> {
        self.idle.lock().expect("no thread panics")
    }

    fn stop(&self) {
        self.idle().drain(..).for_each(|runner| _ = runner.stop());
    }

    pub fn install(&self, program: &[u8]) -> io::Result<()> {
        self.stop();
        self.jail.install(PROGRAM, program)
    }

    pub fn ask(&self, parts: &[&[u64]]) -> io::Result<Vec<u64>> {
        let idle = self.idle().pop();
        let mut runner = idle.map_or_else(|| Runner::start(self.jail.clone()), Ok)?;
        let Ok(answer) = runner.ask(parts) else { return Err(runner.stop()) };
        self.idle().push(runner);
        Ok(answer)
    }
}

impl Drop for Runners {
    fn drop(&mut self) {
        self.stop();
    }
}

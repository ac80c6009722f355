//! The command line of `cert`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, value_parser};
use vouchsafe_attest::bound::Ratio;
use vouchsafe_attest::note::NoteKey;
use vouchsafe_binary::Profile;

const MODES: [&str; 4] = ["nonce", "beacon", "self", "full"];

fn profile() -> impl TypedValueParser<Value = Profile> {
    PossibleValuesParser::new(Profile::ALL.map(Profile::name))
        .map(|name| Profile::ALL.into_iter().find(|it| it.name() == name).unwrap_or_default())
}

#[derive(Subcommand)]
pub enum Cert {
    /// Vendor, first: find a test for each point of the files that you ship
    Measure(Measure),
    /// Vendor, second: seal those tests, and write the commitment to send
    Commit(Commit),
    /// Customer, first: answer a commitment with a random number
    Challenge(Challenge),
    /// Vendor, third: disclose the drawn tests, and write the certificate to send
    Open(Open),
    /// Customer, second: check a certificate against the files, and write the verdict
    Verify(Box<Verify>),
    /// List the coverage points of ELF files
    Points(Points),
    /// Run tests that are data in the sandbox, and say which fail
    Run(Run),
    /// Keep a public log of commitments, witness it, or read a vendor's history in it
    #[command(subcommand)]
    Log(Log),
    /// Give the exact lower bound of a draw, or the size that a draw needs
    Bound(Bound),
}

#[derive(Args)]
pub struct Sandbox {
    /// The most time that a test may take
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = value_parser!(u64).range(1..=3600))]
    pub seconds: u64,
    /// How many tests run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<usize>,
}

#[derive(Args)]
pub struct State {
    /// The vendor's private folder
    #[arg(long, value_name = "DIR", default_value = "vouchsafe-cert")]
    pub state: PathBuf,
}

#[derive(Args)]
pub struct Memory {
    /// Where your challenges, and the logs that you have seen, are kept [default: ~/.local/state/vouchsafe]
    #[arg(long, value_name = "DIR")]
    pub records: Option<PathBuf>,
}

#[derive(Args)]
pub struct Counting {
    /// The program, and each library that is shipped with it
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// What a point is
    #[arg(long, default_value = "blocks", value_parser = profile())]
    pub profile: Profile,
    /// The same build with debug information, or its debug file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub from: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Points {
    #[command(flatten)]
    pub counting: Counting,
    /// Write the list as a statement, and do not print it
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Sign that with this OpenSSH key
    #[arg(long, value_name = "KEY", requires = "out")]
    pub sign: Option<PathBuf>,
    /// Leave the names of files and functions out of it
    #[arg(long, requires = "out")]
    pub strip: bool,
}

#[derive(Args)]
pub struct Measure {
    #[command(flatten)]
    pub counting: Counting,
    /// A test as JSON, or a folder of them; may be repeated
    #[arg(long, value_name = "PATH")]
    pub tests: Vec<PathBuf>,
    /// The same, for tests that anyone may see. They make the draw smaller
    #[arg(long, value_name = "PATH")]
    pub public: Vec<PathBuf>,
    /// Take the tests that `gen` wrote into this folder, as far as they use only exported functions
    #[arg(long, value_name = "DIR")]
    pub suite: Vec<PathBuf>,
    /// How many different tests a point needs
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u64).range(1..=100))]
    pub depth: u64,
    /// Count the source lines of this signed list, from `cert points`
    #[arg(long, value_name = "FILE", conflicts_with = "profile")]
    pub list: Option<PathBuf>,
    /// Leave out the code of this archive or object file of a third party; may be repeated
    #[arg(long, value_name = "FILE")]
    pub reference: Vec<PathBuf>,
    /// Leave a library to its supplier's certificate; may be repeated
    #[arg(long, value_name = "FILE")]
    pub supplied: Vec<PathBuf>,
    #[command(flatten)]
    pub sandbox: Sandbox,
    #[command(flatten)]
    pub state: State,
    /// Your own test command. Each time that it starts the program becomes a test
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct Run {
    /// The program, and each library that is shipped with it
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// A test as JSON, or a folder of them; may be repeated
    #[arg(long, value_name = "PATH", required = true)]
    pub tests: Vec<PathBuf>,
    #[command(flatten)]
    pub sandbox: Sandbox,
}

#[derive(Args)]
pub struct Commit {
    /// Who draws: the customer, a public beacon, the commitment itself, or nobody because all is disclosed
    #[arg(long, default_value = MODES[0], value_parser = MODES)]
    pub mode: String,
    /// The product's name, which stays from release to release [default: the first file's]
    #[arg(long, value_name = "NAME")]
    pub product: Option<String>,
    /// The release's name
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    pub release: String,
    /// Your Ed25519 key in OpenSSH's format [default: one that is made in the private folder]
    #[arg(long, value_name = "KEY")]
    pub key: Option<PathBuf>,
    /// The chance that a false claim may have
    #[arg(long, value_name = "RATIO", default_value = "1/100")]
    pub alpha: Ratio,
    /// The part of all points that the draw may leave in doubt
    #[arg(long, value_name = "RATIO", default_value = "5%")]
    pub margin: Ratio,
    /// Draw this many points, whatever margin that gives
    #[arg(long, value_name = "N", conflicts_with = "margin")]
    pub draws: Option<u64>,
    /// Which attempt this is for the customer or the log [default: counted in the private folder]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..1 << 32))]
    pub attempt: Option<u64>,
    /// Do not say how many points are untested. The figure is then estimated from the draw
    #[arg(long)]
    pub hide_count: bool,
    /// Your reasons for untested points, of which the customer draws ten
    #[arg(long, value_name = "FILE", conflicts_with = "hide_count")]
    pub explanations: Option<PathBuf>,
    /// Answer only a challenge that is signed with this public key
    #[arg(long, value_name = "KEY")]
    pub audience: Option<PathBuf>,
    /// The beacon's round [default: the one in an hour]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..1 << 40))]
    pub round: Option<u64>,
    /// The name of the log that the commitment will go into
    #[arg(long, value_name = "ORIGIN")]
    pub log: Option<String>,
    /// Only say what would be certified and disclosed
    #[arg(long)]
    pub dry_run: bool,
    #[arg(long, value_name = "FILE", default_value = "commitment.json")]
    pub out: PathBuf,
    #[command(flatten)]
    pub state: State,
}

#[derive(Args)]
pub struct Challenge {
    pub commitment: PathBuf,
    /// The vendor's public key, which you have from a source that you trust
    #[arg(long, value_name = "KEY")]
    pub vendor: PathBuf,
    /// Count only the attempts for this product, and accept no other
    #[arg(long, value_name = "NAME")]
    pub product: Option<String>,
    /// Your Ed25519 key in OpenSSH's format [default: one that is made among your records]
    #[arg(long, value_name = "KEY")]
    pub key: Option<PathBuf>,
    #[arg(long, value_name = "FILE", default_value = "challenge.json")]
    pub out: PathBuf,
    #[command(flatten)]
    pub memory: Memory,
}

#[derive(Args)]
pub struct Open {
    /// The customer's challenge, or the beacon's round
    pub challenge: Option<PathBuf>,
    /// The commitment to open [default: the challenge's, or else the latest]
    #[arg(long, value_name = "FILE")]
    pub commitment: Option<PathBuf>,
    /// What `cert log prove` wrote
    #[arg(long, value_name = "FILE")]
    pub proof: Option<PathBuf>,
    /// Refuse if more tests than this would then have been released, to anyone
    #[arg(long, value_name = "TESTS")]
    pub budget: Option<usize>,
    /// The key that signed the commitment [default: the one in the private folder]
    #[arg(long, value_name = "KEY")]
    pub key: Option<PathBuf>,
    #[arg(long, value_name = "FILE", default_value = "certificate.json")]
    pub out: PathBuf,
    #[command(flatten)]
    pub state: State,
}

#[derive(Args)]
pub struct Verify {
    /// A certificate, or an auditor's signed verdict
    pub certificate: PathBuf,
    /// The program, and each library that was shipped with it
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The vendor's public key [default: the one that you named with the challenge]
    #[arg(long, value_name = "KEY")]
    pub vendor: Option<PathBuf>,
    /// Count only the attempts for this product, and accept no other
    #[arg(long, value_name = "NAME")]
    pub product: Option<String>,
    /// End with status 3 if less than this part of the points is certified
    #[arg(long, value_name = "RATIO")]
    pub fail_under: Option<Ratio>,
    /// The page to write
    #[arg(long, value_name = "FILE", default_value = "verdict.html")]
    pub out: PathBuf,
    /// Write the disclosed tests into this new folder, for reading
    #[arg(long, value_name = "DIR")]
    pub tests_out: Option<PathBuf>,
    /// As an auditor, also write the verdict beside the page as JSON, signed with this key
    #[arg(long, value_name = "KEY", conflicts_with = "auditor")]
    pub sign: Option<PathBuf>,
    #[command(flatten)]
    pub sandbox: Sandbox,
    #[command(flatten)]
    pub memory: Memory,
    #[command(flatten)]
    pub demands: Demands,
    #[command(flatten)]
    pub trust: Trust,
}

#[derive(Args)]
#[command(next_help_heading = "The least that you accept")]
pub struct Demands {
    /// The chance that a false claim may have
    #[arg(long, value_name = "RATIO", default_value = "1/100")]
    pub alpha: Ratio,
    /// The part of all points that the draw may leave in doubt
    #[arg(long, value_name = "RATIO", default_value = "5%")]
    pub margin: Ratio,
    /// A kind of point; may be repeated
    #[arg(long, default_values = ["blocks", "edges"], value_parser = profile())]
    pub profile: Vec<Profile>,
    /// A mode; may be repeated [default: all]
    #[arg(long, value_parser = MODES)]
    pub mode: Vec<String>,
    /// How many different tests a point needs
    #[arg(long, value_name = "N", default_value = "1")]
    pub depth: u64,
    /// The part of the code that may be beyond decoding
    #[arg(long, value_name = "RATIO", default_value = "2%")]
    pub undecoded: Ratio,
}

#[derive(Args)]
#[command(next_help_heading = "Whom and what you trust")]
pub struct Trust {
    /// The public key of the auditor who signed the verdict
    #[arg(long, value_name = "KEY", conflicts_with_all = ["rebuilt", "tests_out", "log", "challenger", "lister", "from", "reference", "supplier"])]
    pub auditor: Option<PathBuf>,
    /// The public key of someone else whose challenge you accept
    #[arg(long, value_name = "KEY")]
    pub challenger: Option<PathBuf>,
    /// Your copy of the log
    #[arg(long, value_name = "DIR", requires_all = ["log_key", "witness"])]
    pub log: Option<PathBuf>,
    /// The log's key, as `cert log append` prints it
    #[arg(long, value_name = "NAME+ID+KEY", requires = "log")]
    pub log_key: Option<NoteKey>,
    /// A witness that must have seen the commitment in the log; may be repeated
    #[arg(long, value_name = "NAME+ID+KEY", requires = "log")]
    pub witness: Vec<NoteKey>,
    /// The public key of whoever may sign a list of source lines
    #[arg(long, value_name = "KEY")]
    pub lister: Option<PathBuf>,
    /// A debug file from which to list the source lines yourself; may be repeated
    #[arg(long, value_name = "FILE")]
    pub from: Vec<PathBuf>,
    /// Your own copy of a third party's archive or object file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub reference: Vec<PathBuf>,
    /// The public key of a library's supplier; may be repeated
    #[arg(long, value_name = "KEY")]
    pub supplier: Vec<PathBuf>,
    /// Your own build of a file from its source, which must have the same bytes; give one for each
    #[arg(long, value_name = "FILE")]
    pub rebuilt: Vec<PathBuf>,
}

#[derive(Subcommand)]
pub enum Log {
    /// As its keeper, add a commitment to a log
    Append {
        log: PathBuf,
        commitment: PathBuf,
        /// The log's Ed25519 key in OpenSSH's format
        #[arg(long, value_name = "KEY")]
        key: PathBuf,
        /// The name of a new log, such as example.org/coverage
        #[arg(long, value_name = "NAME")]
        origin: Option<String>,
    },
    /// As a witness, sign that a log has only grown, and when you saw it
    Cosign {
        log: PathBuf,
        /// The log's key, as `cert log append` prints it
        #[arg(long, value_name = "NAME+ID+KEY")]
        log_key: NoteKey,
        /// Your Ed25519 key in OpenSSH's format
        #[arg(long, value_name = "KEY")]
        key: PathBuf,
        /// Your name as a witness
        #[arg(long)]
        name: String,
        #[command(flatten)]
        memory: Memory,
    },
    /// As the vendor, save the proof that the witnesses have seen a commitment
    Prove {
        log: PathBuf,
        commitment: PathBuf,
        #[arg(long, value_name = "FILE", default_value = "commitment.tlog-proof")]
        out: PathBuf,
    },
    /// List all that a vendor has committed to
    Audit {
        log: PathBuf,
        /// The log's key, as `cert log append` prints it
        #[arg(long, value_name = "NAME+ID+KEY")]
        log_key: NoteKey,
        /// The vendor's public key
        #[arg(long, value_name = "KEY")]
        vendor: PathBuf,
        /// Only this product
        #[arg(long, value_name = "NAME")]
        product: Option<String>,
        #[command(flatten)]
        memory: Memory,
    },
}

#[derive(Args)]
pub struct Bound {
    /// How many points there are
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1 << 32))]
    pub points: u64,
    /// How many were drawn. Without this, it says how many to draw
    #[arg(long, value_name = "N")]
    pub drawn: Option<u64>,
    /// How many of them passed [default: all]
    #[arg(long, value_name = "N", requires = "drawn")]
    pub passed: Option<u64>,
    /// The chance that a false claim may have
    #[arg(long, value_name = "RATIO", default_value = "1/100")]
    pub alpha: Ratio,
    /// The part of all points that the planned draw may leave in doubt
    #[arg(long, value_name = "RATIO", default_value = "5%", conflicts_with = "drawn")]
    pub margin: Ratio,
    /// Allow for retries: the jth attempt gets 1/(j(j+1)) of alpha
    #[arg(long, value_name = "J", value_parser = value_parser!(u64).range(1..1 << 32))]
    pub attempt: Option<u64>,
    /// Allow for a vendor who tries 2^BITS draws in private
    #[arg(long, value_name = "BITS", default_value = "0", value_parser = value_parser!(u16).range(..=256))]
    pub grinding: u16,
}

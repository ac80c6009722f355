//! The symbols behind the source's names, and which of them the C library also has.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::path::Path;
use std::process::Command;

use crate::layout::Layout;
use crate::lexer::{self, Kind, Token};
use crate::{Error, flags, tools};

/// The symbol that stands for a name inside the test file, so that the runtime still reaches libc's.
pub fn private_name(name: &str) -> String {
    format!("vs_private_{name}")
}

pub fn libc_defines(name: &str) -> bool {
    // glibc links these into each program instead of exporting them.
    if matches!(name, "atexit" | "at_quick_exit" | "pthread_atfork") {
        return true;
    }
    let Ok(name) = CString::new(name) else { return false };
    // Only these two: this process has loaded many other libraries that a suite will not.
    [c"libc.so.6", c"libm.so.6"].iter().any(|library| {
        // SAFETY: both names are valid strings, and the address is never used.
        unsafe {
            let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
            !handle.is_null() && !libc::dlsym(handle, name.as_ptr()).is_null()
        }
    })
}

/// What the source's declarations say about symbols, which its `Program` does not record.
pub struct Declarations {
    /// The functions that choose their own symbol, as `open` may choose `open64`.
    pub labelled: BTreeSet<String>,
    /// Every word in the head of a function that is declared `inline`, its name among them.
    pub inline: BTreeSet<String>,
    /// Likewise for thread-local variables.
    pub thread_local: BTreeSet<String>,
}

impl Declarations {
    pub fn read(layout: &Layout, dir: &Path) -> Result<Self, Error> {
        let mut command = Command::new(vouchsafe_c_front::CLANG);
        command.current_dir(dir).args(&layout.flags).args(flags::SUITE_FLAGS);
        command.args(["-w", "-E", "-P", "-xc", &layout.source]);
        let preprocessed = tools::output(command)?;
        let code = lexer::code(&preprocessed);
        Ok(Self {
            labelled: labelled(&code),
            inline: declared_with(["inline", "__inline", "__inline__"], &code),
            thread_local: declared_with(["_Thread_local", "__thread", "thread_local"], &code),
        })
    }
}

/// The words of the declarations that have one of `keywords`, short of any braces.
fn declared_with(keywords: [&str; 3], code: &[Token]) -> BTreeSet<String> {
    let is_keyword = |token: &Token| keywords.iter().any(|keyword| token.is(keyword));
    let heads = code.split(|token| token.is(";") || token.is("{") || token.is("}"));
    heads.filter(|head| head.iter().any(is_keyword)).flatten().filter_map(Token::word).map(str::to_owned).collect()
}

fn labelled(code: &[Token]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (index, tokens) in code.windows(4).enumerate() {
        let is_asm = matches!(tokens[1].word(), Some("asm" | "__asm" | "__asm__"));
        if is_asm && tokens[0].is(")") && tokens[2].is("(") && tokens[3].kind == Kind::Literal {
            let mut depth = 0;
            let parameters = code[..=index].iter().rposition(|token| {
                depth += i32::from(token.is(")")) - i32::from(token.is("("));
                depth == 0
            });
            let name = code[..parameters.unwrap_or(0)].iter().rfind(|token| !token.is(")"));
            names.extend(name.and_then(|name| name.word()).map(str::to_owned));
        }
    }
    names
}

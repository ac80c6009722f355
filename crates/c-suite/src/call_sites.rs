//! The lines on which the source calls functions of its own that a test may stub.

use std::collections::BTreeSet;
use std::path::Path;

use crate::layout::{LICENCE, Layout};
use crate::{Error, flags};

const ROUTING: &str = include_str!("../runtime/routing.h");

pub fn header(routed: &BTreeSet<String>, layout: &Layout, dir: &Path) -> Result<String, Error> {
    let source = dir.join(&layout.source);
    // Read first, so that an edit made meanwhile leaves the header stale and not wrong.
    let checksum = checksum(&std::fs::read(&source).map_err(Error::at(&source))?);
    let flags = flags::absolute(&layout.flags, dir)?;
    let lines = vouchsafe_c_front::call_lines(&source, &flags, &Vec::from_iter(routed.iter().cloned()))?;

    let mut sites = String::new();
    for (name, lines) in lines.iter().filter(|(_, lines)| !lines.is_empty()) {
        sites += &format!("#define {name} VS_PICK(VS_SITE(__INCLUDE_LEVEL__, __LINE__, {name}), {name}, ~)\n");
        for line in lines {
            sites += &format!("#define vs_site_1_{line}_{name} ~, VS_ROUTE({name})\n");
        }
    }
    let stubs: String = routed.iter().map(|name| format!("extern struct vs_stub vs_stub_{name};\n")).collect();
    Ok(format!(
        "/* Where the source calls what STUB_INSTEAD replaces. `vouchsafe refresh` rewrites it. Do not edit.\n \
         * {LICENCE} */\n{ROUTING}\n{stubs}\n\
         #if defined VS_SOURCE_CHECKSUM && VS_SOURCE_CHECKSUM == {checksum}u\n\
         #define VS_UNROUTED \"the source has no call to it that can be routed to a stub\"\n\
         {sites}\
         #else\n\
         #define VS_UNROUTED \"the source has changed; run `vouchsafe refresh` on this folder\"\n\
         #endif\n"
    ))
}

/// What `cksum` prints, which the Makefile can count on finding anywhere.
pub fn checksum(bytes: &[u8]) -> u32 {
    let algorithm = crc::Crc::<u32>::new(&crc::CRC_32_CKSUM);
    let mut digest = algorithm.digest();
    digest.update(bytes);
    let significant_bytes = (usize::BITS - bytes.len().leading_zeros()).div_ceil(8) as usize;
    digest.update(&bytes.len().to_le_bytes()[..significant_bytes]);
    digest.finalize()
}

//! The least that the loader takes for a position-independent program. Each address equals its offset in the file.

use vouchsafe_binary::Machine;

use super::instructions::Text;

const PAGE: usize = 4096;
const SEGMENTS: usize = 6;
const HEADERS: usize = 64 + 56 * SEGMENTS;

fn words(all: impl IntoIterator<Item = usize>) -> Vec<u8> {
    all.into_iter().flat_map(|it| (it as u64).to_le_bytes()).collect()
}

/// `imports` are the words of the data that get the addresses of functions.
pub(super) fn assemble(
    machine: Machine,
    library: &str,
    text: Text,
    data: &[u8],
    imports: &[(String, usize)],
) -> Vec<u8> {
    let (number, global_data, interpreter) = match machine {
        Machine::X86_64 => (62, 6, "/lib64/ld-linux-x86-64.so.2\0"),
        Machine::Aarch64 => (183, 1025, "/lib/ld-linux-aarch64.so.1\0"),
    };
    let mut data_start = 0;
    let text = text.finish(|size| {
        data_start = PAGE + size.next_multiple_of(PAGE);
        data_start - PAGE
    });
    let mut file = [vec![0; HEADERS], interpreter.into()].concat();
    file.resize(PAGE, 0);
    file.extend(text);
    file.resize(data_start, 0);
    let mut add = |bytes: &[u8]| {
        file.resize(file.len().next_multiple_of(8), 0);
        file.extend(bytes);
        file.len() - bytes.len()
    };
    add(data);

    let mut strings = "\0".to_owned();
    let mut string = |text: &str| {
        strings.extend([text, "\0"]);
        strings.len() - text.len() - 1
    };
    let [own, libc] = [library, "libc.so.6"].map(&mut string);
    // Each is a global function that is not defined here.
    let symbols = words([0; 3].into_iter().chain(imports.iter().flat_map(|it| [string(&it.0) | 0x12 << 32, 0, 0])));
    let relocations = words(
        imports.iter().zip(1..).flat_map(|(it, symbol): (_, usize)| [data_start + it.1, symbol << 32 | global_data, 0]),
    );
    // A hash table with one empty bucket.
    let hash = words([1 | (imports.len() + 1) << 32].into_iter().chain(vec![0; imports.len() + 1]));
    let [strings_at, symbols_at, relocations_at, hash_at] =
        [strings.as_bytes(), &symbols, &relocations, &hash].map(&mut add);
    // NEEDED twice, HASH, STRTAB, SYMTAB, RELA, RELASZ, RELAENT, STRSZ, SYMENT and the end.
    let tags = words([
        1,
        own,
        1,
        libc,
        4,
        hash_at,
        5,
        strings_at,
        6,
        symbols_at,
        7,
        relocations_at,
        8,
        relocations.len(),
        9,
        24,
        10,
        strings.len(),
        11,
        24,
        0,
        0,
    ]);
    let tags_at = add(&tags);

    // PHDR, INTERP, LOAD twice, DYNAMIC and GNU_STACK, each with its rights, its start and its end.
    let segments: [[usize; 4]; SEGMENTS] = [
        [6, 4, 64, HEADERS],
        [3, 4, HEADERS, HEADERS + interpreter.len()],
        [1, 5, 0, data_start],
        [1, 6, data_start, file.len()],
        [2, 6, tags_at, file.len()],
        [0x6474_e551, 6, 0, 0],
    ];
    let header = [0x0001_0102_464c_457f, 0, 3 | number << 16 | 1 << 32, PAGE, 64, 0, 64 << 32 | 56 << 48, SEGMENTS];
    let segments = segments.into_iter().flat_map(|[kind, rights, start, end]| {
        [kind | rights << 32, start, start, start, end - start, end - start, if kind == 1 { PAGE } else { 8 }]
    });
    file[..HEADERS].copy_from_slice(&words(header.into_iter().chain(segments)));
    file
}

//! Thin wrappers of libclang. Every handle borrows its [`Unit`], which is all that the calls need to be sound.

mod cursor;
mod ffi;
mod ty;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_uint, c_void};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use clang_sys::{
    CXFile, CXIndex, CXSourceLocation, CXString, CXTranslationUnit, CXTranslationUnit_DetailedPreprocessingRecord,
    CXUnsavedFile,
};
use vouchsafe_ir::Origin;

pub use cursor::Cursor;
use ffi::*;
pub use ty::CType;

/// A parsed file with its headers.
pub struct Unit {
    index: CXIndex,
    raw: CXTranslationUnit,
    main_file: CXFile,
    /// What follows in the main file is an appendix, and counts as a header.
    source_length: usize,
}

#[derive(Clone, Copy)]
pub struct Location<'u>(CXSourceLocation, PhantomData<&'u Unit>);

/// A place in the file under test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub offset: u32,
}

type Resolver = unsafe extern "C" fn(CXSourceLocation, *mut CXFile, *mut c_uint, *mut c_uint, *mut c_uint);

impl Unit {
    /// Reads `text` as though `source` held it. Errors in the C do not make this fail.
    pub fn parse(source: &Path, flags: &[String], text: &[u8], source_length: usize) -> Option<Self> {
        let name = CString::new(source.as_os_str().as_bytes()).ok()?;
        let flags: Vec<CString> = flags.iter().map(|flag| CString::new(flag.as_str()).ok()).collect::<Option<_>>()?;
        let args: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
        let mut contents =
            CXUnsavedFile { Filename: name.as_ptr(), Contents: text.as_ptr().cast(), Length: text.len() as _ };
        let options = CXTranslationUnit_DetailedPreprocessingRecord;
        unsafe {
            let index = clang_createIndex(0, 0);
            // Otherwise libclang keeps signal handlers installed for the whole process.
            clang_toggleCrashRecovery(0);
            let raw = clang_parseTranslationUnit(
                index,
                name.as_ptr(),
                args.as_ptr(),
                args.len() as _,
                &mut contents,
                1,
                options,
            );
            let unit = Self { index, raw, main_file: clang_getFile(raw, name.as_ptr()), source_length };
            (!unit.main_file.is_null()).then_some(unit)
        }
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor::new(unsafe { clang_getTranslationUnitCursor(self.raw) })
    }

    /// The triple, and the width of a pointer in bits.
    pub fn target(&self) -> (String, i32) {
        unsafe {
            let info = clang_getTranslationUnitTargetInfo(self.raw);
            let target = (take_string(clang_TargetInfo_getTriple(info)), clang_TargetInfo_getPointerWidth(info));
            clang_TargetInfo_dispose(info);
            target
        }
    }

    /// Without the appendix.
    pub fn main_text(&self) -> &[u8] {
        &self.text(self.main_file)[..self.source_length]
    }

    /// The bytes of the file under test that an `#if` leaves out.
    pub fn skipped(&self) -> Vec<Range<u32>> {
        let offset = |end| Some(self.written_at(Location(end, PhantomData))?.offset);
        unsafe {
            let list = clang_getSkippedRanges(self.raw, self.main_file);
            let ranges = (0..(*list).count as usize).map(|index| *(*list).ranges.add(index));
            let found = ranges
                .filter_map(|it| Some(offset(clang_getRangeStart(it))?..offset(clang_getRangeEnd(it))?))
                .collect();
            clang_disposeSourceRangeList(list);
            found
        }
    }

    pub fn is_in_appendix(&self, location: Location<'_>) -> bool {
        self.is_main(location.resolve(clang_getExpansionLocation).0) && self.expanded_at(location).is_none()
    }

    pub fn file_of(&self, location: Location<'_>) -> Option<PathBuf> {
        path_of(location.resolve(clang_getExpansionLocation).0)
    }

    /// The file that a directive includes, and whether it is the system's.
    pub fn included_by(&self, directive: Cursor<'_>) -> Option<(PathBuf, bool)> {
        let file = directive.included_file();
        Some((path_of(file)?, self.is_system_header(file)))
    }

    /// The file and the headers that are not the system's, with their contents.
    pub fn user_files(&self) -> BTreeMap<PathBuf, &[u8]> {
        extern "C" fn collect(file: CXFile, _: *mut CXSourceLocation, _: c_uint, files: *mut c_void) {
            unsafe { (*files.cast::<Vec<CXFile>>()).push(file) };
        }
        let mut files: Vec<CXFile> = Vec::new();
        unsafe { clang_getInclusions(self.raw, collect, (&raw mut files).cast()) };
        files.retain(|&file| !self.is_system_header(file));
        let text = |file| if self.is_main(file) { self.main_text() } else { self.text(file) };
        files.into_iter().filter_map(|file| Some((path_of(file)?, text(file)))).collect()
    }

    pub fn origin(&self, location: Location<'_>) -> Origin {
        let (file, position) = location.resolve(clang_getExpansionLocation);
        if self.is_in_source(file, position) {
            Origin::File
        } else if file.is_null() || unsafe { clang_Location_isInSystemHeader(location.0) != 0 } {
            Origin::System
        } else {
            Origin::Header
        }
    }

    /// Inside a macro's use, this is where the outermost use begins.
    pub fn expanded_at(&self, location: Location<'_>) -> Option<Position> {
        let (file, position) = location.resolve(clang_getExpansionLocation);
        self.is_in_source(file, position).then_some(position)
    }

    /// Like [`Self::expanded_at`], but a macro's argument is where it is written.
    pub fn written_at(&self, location: Location<'_>) -> Option<Position> {
        let (file, position) = location.resolve(clang_getFileLocation);
        self.is_in_source(file, position).then_some(position)
    }

    /// Whether the token comes from the text of a system header, as one from the body of its macro does.
    pub fn is_spelled_by_system(&self, location: Location<'_>) -> bool {
        let (file, _) = location.resolve(clang_getSpellingLocation);
        !file.is_null() && self.is_system_header(file)
    }

    /// What `__FILE__` and `__LINE__` are at this offset of the file under test.
    pub fn presumed(&self, offset: u32) -> (String, u32) {
        let (mut file, mut line) = (CXString::default(), 0);
        unsafe {
            let location = clang_getLocationForOffset(self.raw, self.main_file, offset);
            clang_getPresumedLocation(location, &mut file, &mut line, null_mut());
            (take_string(file), line)
        }
    }

    fn is_system_header(&self, file: CXFile) -> bool {
        unsafe { clang_Location_isInSystemHeader(clang_getLocationForOffset(self.raw, file, 0)) != 0 }
    }

    fn is_in_source(&self, file: CXFile, position: Position) -> bool {
        self.is_main(file) && position.offset as usize <= self.source_length
    }

    fn is_main(&self, file: CXFile) -> bool {
        unsafe { clang_File_isEqual(file, self.main_file) != 0 }
    }

    fn text(&self, file: CXFile) -> &[u8] {
        let mut size = 0;
        let start = unsafe { clang_getFileContents(self.raw, file, &mut size) };
        if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), size) } }
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        unsafe {
            clang_disposeTranslationUnit(self.raw);
            clang_disposeIndex(self.index);
        }
    }
}

impl Location<'_> {
    fn resolve(self, resolver: Resolver) -> (CXFile, Position) {
        let (mut file, mut at) = (null_mut(), Position::default());
        unsafe { resolver(self.0, &mut file, &mut at.line, &mut at.column, &mut at.offset) };
        (file, at)
    }
}

fn path_of(file: CXFile) -> Option<PathBuf> {
    (!file.is_null()).then(|| std::path::absolute(unsafe { take_string(clang_getFileName(file)) }).ok())?
}

/// # Safety
/// `string` must come from libclang, and is disposed of.
unsafe fn take_string(string: CXString) -> String {
    unsafe {
        let start = clang_getCString(string);
        let text = if start.is_null() { String::new() } else { CStr::from_ptr(start).to_string_lossy().into_owned() };
        clang_disposeString(string);
        text
    }
}

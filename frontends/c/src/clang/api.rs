//! libclang's functions, loaded once from a given path and shared by all threads.
//!
//! `clang-sys` supplies the types. Its own loader takes the path only from the environment.

use std::ffi::{CStr, c_char, c_int, c_longlong, c_uint, c_ulonglong, c_void};
use std::path::Path;
use std::sync::OnceLock;

use clang_sys::*;

pub type ChildVisitor = extern "C" fn(CXCursor, CXCursor, CXClientData) -> CXChildVisitResult;
pub type MemberVisitor = extern "C" fn(CXCursor, CXClientData) -> CXVisitorResult;

/// A function marked `safe` takes only values that libclang handed out, and accepts null ones.
/// They stay valid for as long as their translation unit, outside of which this module keeps none.
macro_rules! functions {
    (safe { $($query:ident($($a:ty),*) -> $r:ty;)* } unsafe { $($raw:ident($($b:ty),*) -> $s:ty;)* }) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $query: extern "C" fn($($a),*) -> $r,)*
            $(pub $raw: unsafe extern "C" fn($($b),*) -> $s,)*
            _library: libloading::Library,
        }

        impl Api {
            fn open(path: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: the driver names an installed libclang, whose initializers are harmless.
                // The signatures are those of `clang-c/Index.h`, and the library is never unloaded.
                unsafe {
                    let library = libloading::Library::new(path)?;
                    Ok(Api {
                        $($query: *library.get(concat!("clang_", stringify!($query)).as_bytes())?,)*
                        $($raw: *library.get(concat!("clang_", stringify!($raw)).as_bytes())?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    safe {
        createIndex(c_int, c_int) -> CXIndex;
        getCursorExtent(CXCursor) -> CXSourceRange;
        getCursorLocation(CXCursor) -> CXSourceLocation;
        getRangeStart(CXSourceRange) -> CXSourceLocation;
        getRangeEnd(CXSourceRange) -> CXSourceLocation;
        getCursorSpelling(CXCursor) -> CXString;
        getCursorType(CXCursor) -> CXType;
        getCursorReferenced(CXCursor) -> CXCursor;
        getCursorDefinition(CXCursor) -> CXCursor;
        getCanonicalCursor(CXCursor) -> CXCursor;
        getCursorSemanticParent(CXCursor) -> CXCursor;
        getSpecializedCursorTemplate(CXCursor) -> CXCursor;
        getNumOverloadedDecls(CXCursor) -> c_uint;
        getOverloadedDecl(CXCursor, c_uint) -> CXCursor;
        getCursorLinkage(CXCursor) -> CXLinkageKind;
        getCursorTLSKind(CXCursor) -> CXTLSKind;
        getCursorBinaryOperatorKind(CXCursor) -> c_int;
        getCursorUnaryOperatorKind(CXCursor) -> c_int;
        getTypedefDeclUnderlyingType(CXCursor) -> CXType;
        getEnumDeclIntegerType(CXCursor) -> CXType;
        getOffsetOfBase(CXCursor, CXCursor) -> c_longlong;
        isCursorDefinition(CXCursor) -> c_uint;
        isDeclaration(CXCursorKind) -> c_uint;
        isReference(CXCursorKind) -> c_uint;
        isExpression(CXCursorKind) -> c_uint;
        isStatement(CXCursorKind) -> c_uint;
        isVirtualBase(CXCursor) -> c_uint;
        Cursor_isAnonymous(CXCursor) -> c_uint;
        Cursor_hasAttrs(CXCursor) -> c_uint;
        Cursor_isBitField(CXCursor) -> c_uint;
        Cursor_getOffsetOfField(CXCursor) -> c_longlong;
        Cursor_hasVarDeclGlobalStorage(CXCursor) -> c_int;
        Cursor_Evaluate(CXCursor) -> CXEvalResult;
        CXXMethod_isStatic(CXCursor) -> c_uint;
        CXXMethod_isDefaulted(CXCursor) -> c_uint;
        CXXMethod_isConst(CXCursor) -> c_uint;
        CXXField_isMutable(CXCursor) -> c_uint;
        CXXMethod_isVirtual(CXCursor) -> c_uint;
        getCanonicalType(CXType) -> CXType;
        getUnqualifiedType(CXType) -> CXType;
        getTypeSpelling(CXType) -> CXString;
        getTypeDeclaration(CXType) -> CXCursor;
        getPointeeType(CXType) -> CXType;
        getElementType(CXType) -> CXType;
        getArraySize(CXType) -> c_longlong;
        getResultType(CXType) -> CXType;
        getNumArgTypes(CXType) -> c_int;
        getArgType(CXType, c_uint) -> CXType;
        isFunctionTypeVariadic(CXType) -> c_uint;
        isPODType(CXType) -> c_uint;
        isConstQualifiedType(CXType) -> c_uint;
        isVolatileQualifiedType(CXType) -> c_uint;
        isRestrictQualifiedType(CXType) -> c_uint;
        Type_getNamedType(CXType) -> CXType;
        Type_getSizeOf(CXType) -> c_longlong;
        Type_getAlignOf(CXType) -> c_longlong;
        Type_getNumTemplateArguments(CXType) -> c_int;
        Type_getTemplateArgumentAsType(CXType, c_uint) -> CXType;
    }
    unsafe {
        disposeIndex(CXIndex) -> ();
        parseTranslationUnit2(
            CXIndex, *const c_char, *const *const c_char, c_int,
            *mut CXUnsavedFile, c_uint, CXTranslationUnit_Flags, *mut CXTranslationUnit
        ) -> CXErrorCode;
        disposeTranslationUnit(CXTranslationUnit) -> ();
        getTranslationUnitCursor(CXTranslationUnit) -> CXCursor;
        getFile(CXTranslationUnit, *const c_char) -> CXFile;
        getFileLocation(CXSourceLocation, *mut CXFile, *mut c_uint, *mut c_uint, *mut c_uint) -> ();
        getNumDiagnostics(CXTranslationUnit) -> c_uint;
        getDiagnostic(CXTranslationUnit, c_uint) -> CXDiagnostic;
        getChildDiagnostics(CXDiagnostic) -> CXDiagnosticSet;
        getNumDiagnosticsInSet(CXDiagnosticSet) -> c_uint;
        getDiagnosticInSet(CXDiagnosticSet, c_uint) -> CXDiagnostic;
        getDiagnosticSeverity(CXDiagnostic) -> CXDiagnosticSeverity;
        getDiagnosticLocation(CXDiagnostic) -> CXSourceLocation;
        getDiagnosticSpelling(CXDiagnostic) -> CXString;
        disposeDiagnostic(CXDiagnostic) -> ();
        getCString(CXString) -> *const c_char;
        disposeString(CXString) -> ();
        visitChildren(CXCursor, ChildVisitor, CXClientData) -> c_uint;
        Type_visitFields(CXType, MemberVisitor, CXClientData) -> c_uint;
        visitCXXBaseClasses(CXType, MemberVisitor, CXClientData) -> c_uint;
        visitCXXMethods(CXType, MemberVisitor, CXClientData) -> c_uint;
        EvalResult_getKind(CXEvalResult) -> CXEvalResultKind;
        EvalResult_isUnsignedInt(CXEvalResult) -> c_uint;
        EvalResult_getAsLongLong(CXEvalResult) -> c_longlong;
        EvalResult_getAsUnsigned(CXEvalResult) -> c_ulonglong;
        EvalResult_getAsDouble(CXEvalResult) -> f64;
        EvalResult_dispose(CXEvalResult) -> ();
    }
}

#[derive(Clone, Copy)]
pub enum Members {
    Fields,
    Bases,
    Methods,
}

extern "C" fn push_member(cursor: CXCursor, list: CXClientData) -> CXVisitorResult {
    // SAFETY: `list` is the vector that `children` or `members` lent for this visit.
    unsafe { (*list.cast::<Vec<CXCursor>>()).push(cursor) };
    CXVisit_Continue
}

extern "C" fn push_child(cursor: CXCursor, _: CXCursor, list: CXClientData) -> CXChildVisitResult {
    push_member(cursor, list);
    CXChildVisit_Continue
}

impl Api {
    pub fn get(path: &Path) -> Result<&'static Api, String> {
        static API: OnceLock<Result<Api, String>> = OnceLock::new();
        let open = || {
            let api = Api::open(path).map_err(|error| format!("cannot load libclang: {error}"))?;
            // The first index sets up LLVM's global state, which must not happen on two threads.
            // SAFETY: the index is new and has no translation units.
            unsafe { (api.disposeIndex)((api.createIndex)(0, 0)) };
            Ok(api)
        };
        API.get_or_init(open).as_ref().map_err(String::clone)
    }

    pub fn string(&self, string: CXString) -> String {
        // SAFETY: the pointer is null or a C string, which is copied before its owner is freed.
        unsafe {
            let pointer = (self.getCString)(string);
            let text =
                (!pointer.is_null()).then(|| CStr::from_ptr(pointer).to_string_lossy().into());
            (self.disposeString)(string);
            text.unwrap_or_default()
        }
    }

    pub fn children(&self, cursor: CXCursor) -> Vec<CXCursor> {
        let mut list = Vec::new();
        // SAFETY: the visitor takes its client data for a vector of cursors.
        unsafe { (self.visitChildren)(cursor, push_child, (&raw mut list).cast::<c_void>()) };
        list
    }

    pub fn members(&self, record: CXType, which: Members) -> Vec<CXCursor> {
        let visit = match which {
            Members::Fields => self.Type_visitFields,
            Members::Bases => self.visitCXXBaseClasses,
            Members::Methods => self.visitCXXMethods,
        };
        let mut list = Vec::new();
        // SAFETY: the visitor takes its client data for a vector of cursors.
        unsafe { visit(record, push_member, (&raw mut list).cast::<c_void>()) };
        list
    }

    /// The file and byte offset of a location, or of the macro invocation that it comes from.
    pub fn position(&self, location: CXSourceLocation) -> (CXFile, usize) {
        let (mut file, mut offset) = (std::ptr::null_mut(), 0);
        let none = std::ptr::null_mut();
        // SAFETY: each result pointer is valid or null.
        unsafe { (self.getFileLocation)(location, &mut file, none, none, &mut offset) };
        (file, offset as usize)
    }

    pub fn integer(&self, cursor: CXCursor) -> Option<i128> {
        let result = Some((self.Cursor_Evaluate)(cursor)).filter(|result| !result.is_null())?;
        // SAFETY: the result is not null, and is not used after it is freed.
        unsafe {
            let value = ((self.EvalResult_getKind)(result) == CXEval_Int).then(|| {
                match (self.EvalResult_isUnsignedInt)(result) {
                    0 => (self.EvalResult_getAsLongLong)(result).into(),
                    _ => (self.EvalResult_getAsUnsigned)(result).into(),
                }
            });
            (self.EvalResult_dispose)(result);
            value
        }
    }

    pub fn real(&self, cursor: CXCursor) -> Option<f64> {
        let result = Some((self.Cursor_Evaluate)(cursor)).filter(|result| !result.is_null())?;
        // SAFETY: as above.
        unsafe {
            let is_real = (self.EvalResult_getKind)(result) == CXEval_Float;
            let value = is_real.then(|| (self.EvalResult_getAsDouble)(result));
            (self.EvalResult_dispose)(result);
            value
        }
    }
}

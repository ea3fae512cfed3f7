//! Declared entities and types, each converted once.

use clang_sys::*;

use super::Converter;
use super::api::Members;
use crate::ast::{CType, Decl, DeclId, DeclKind, Length, RecordLayout, Shape, TypeId};

impl Converter {
    pub(super) fn decl(&mut self, cursor: CXCursor) -> Option<DeclId> {
        let api = self.api;
        if (api.isDeclaration)(cursor.kind) == 0 {
            return None;
        }
        let first = (api.getCanonicalCursor)(cursor);
        let key = first.data[0] as usize;
        if let Some(&known) = self.decls.get(&key) {
            return Some(known);
        }
        let definition = (api.getCursorDefinition)(cursor);
        // For these, libclang gives the definition of what they name.
        let only_names = matches!(
            cursor.kind,
            CXCursor_UsingDirective | CXCursor_FriendDecl | CXCursor_NamespaceAlias
        );
        let defined = (api.isDeclaration)(definition.kind) != 0 && !only_names;
        let cursor = if defined { definition } else { cursor };
        let spelling = api.string((api.getCursorSpelling)(cursor));
        let is_closure = spelling.starts_with("(lambda");
        let name = if (api.Cursor_isAnonymous)(cursor) == 0 { spelling } else { String::new() };
        let kind = kind(cursor.kind, &name);
        let at = self.token_at((api.getCursorLocation)(first));
        let id = DeclId(self.ast.decls.len());
        self.decls.insert(key, id);
        self.ast.decls.push(Decl {
            kind,
            name,
            at,
            place: self.token_at((api.getCursorLocation)(cursor)),
            external: (api.getCursorLinkage)(cursor) == CXLinkage_External,
            is_static: (api.Cursor_hasVarDeclGlobalStorage)(cursor) == 1
                || (api.CXXMethod_isStatic)(cursor) != 0,
            thread_local: (api.getCursorTLSKind)(cursor) != CXTLS_None,
            is_virtual: (api.CXXMethod_isVirtual)(cursor) != 0,
            is_const_method: (api.CXXMethod_isConst)(cursor) != 0,
            is_defaulted: (api.CXXMethod_isDefaulted)(cursor) != 0,
            is_annotated: kind.is_function() && at.is_some() && self.is_annotated(cursor),
            is_closure: is_closure && at.is_some(),
            bit_field: (api.Cursor_isBitField)(cursor) != 0,
            is_mutable: (api.CXXField_isMutable)(cursor) != 0,
            ..Decl::default()
        });
        self.relate(id, cursor);
        let has_code = (defined && kind.is_function()) || kind == DeclKind::Variable;
        if has_code && at.is_some() && self.is_instance(cursor) {
            self.instances.push((id, cursor));
        } else if kind == DeclKind::Field
            && at.is_some()
            && self.is_instance((api.getCursorSemanticParent)(cursor))
        {
            let last = api.children(cursor).pop().filter(|it| (api.isExpression)(it.kind) != 0);
            self.instances.extend(last.map(|initializer| (id, initializer)));
        }
        Some(id)
    }

    fn is_annotated(&self, cursor: CXCursor) -> bool {
        (self.api.Cursor_hasAttrs)(cursor) != 0
            && self.api.children(cursor).iter().any(|it| it.kind == CXCursor_AnnotateAttr)
    }

    fn is_instance(&self, cursor: CXCursor) -> bool {
        (self.api.isDeclaration)((self.api.getSpecializedCursorTemplate)(cursor).kind) != 0
    }

    /// Fills in what refers to other entities, and so may lead back to this one.
    fn relate(&mut self, id: DeclId, cursor: CXCursor) {
        let api = self.api;
        let kind = self.ast[id].kind;
        let written = match kind {
            DeclKind::Typedef => (api.getTypedefDeclUnderlyingType)(cursor),
            DeclKind::Enum => (api.getEnumDeclIntegerType)(cursor),
            _ => (api.getCursorType)(cursor),
        };
        let ty = self.ty(written);
        self.ast.decls[id.0].ty = if kind == DeclKind::Parameter { self.decayed(ty) } else { ty };
        self.ast.decls[id.0].parent = self.decl((api.getCursorSemanticParent)(cursor));
        let pattern = self.decl((api.getSpecializedCursorTemplate)(cursor));
        self.ast.decls[id.0].pattern = pattern.filter(|&pattern| pattern != id);
        if (kind == DeclKind::Typedef || kind.is_function()) && self.ast[id].at.is_some() {
            let canonical = (api.getCanonicalType)(written);
            self.ast.decls[id.0].spelling = self.spell(canonical);
        }
        if kind == DeclKind::Using && self.ast[id].at.is_some() {
            let all = (api.getCursorReferenced)(cursor);
            let targets = (0..(api.getNumOverloadedDecls)(all))
                .filter_map(|index| self.decl((api.getOverloadedDecl)(all, index)));
            self.ast.decls[id.0].targets = targets.collect();
        }
        if kind == DeclKind::Record {
            self.ast.decls[id.0].record = self.layout(cursor, self.ast[id].at.is_some());
        }
    }

    fn layout(&mut self, cursor: CXCursor, users: bool) -> Option<Box<RecordLayout>> {
        let api = self.api;
        let ty = (api.getCanonicalType)((api.getCursorType)(cursor));
        let mut layout = RecordLayout {
            spelling: self.spell((api.getUnqualifiedType)(ty)),
            size: u64::try_from((api.Type_getSizeOf)(ty)).ok()?,
            alignment: u64::try_from((api.Type_getAlignOf)(ty)).ok()?,
            is_union: cursor.kind == CXCursor_UnionDecl,
            is_plain: (api.isPODType)(ty) != 0,
            ..RecordLayout::default()
        };

        for index in 0..(api.Type_getNumTemplateArguments)(ty).max(0) as u32 {
            layout
                .template_arguments
                .push(self.ty((api.Type_getTemplateArgumentAsType)(ty, index)));
        }
        for member in api.members(ty, Members::Fields) {
            let field = self.decl(member)?;
            self.ast.decls[field.0].offset = (api.Cursor_getOffsetOfField)(member).max(0) as u64;
            layout.fields.push(field);
        }
        for base in api.members(ty, Members::Bases) {
            let offset = (api.getOffsetOfBase)(cursor, base).max(0) as u64 / 8;
            let ty = match (api.isVirtualBase)(base) {
                0 => self.ty((api.getCursorType)(base)),
                _ => {
                    self.add(CType { shape: Shape::HostOnly("a virtual base"), ..CType::default() })
                }
            };
            layout.bases.push((ty, offset));
        }
        for method in api.members(ty, Members::Methods).into_iter().filter(|_| users) {
            layout.methods.extend(self.decl(method));
        }
        Some(Box::new(layout))
    }

    /// Clang gives no suffix to a template argument that only an unsigned type can hold.
    fn spell(&self, ty: CXType) -> String {
        let spelling = self.api.string((self.api.getTypeSpelling)(ty));
        let with_suffix = |part: &str| {
            let (number, rest) = part.split_at(part.trim_end_matches([',', '>']).len());
            let is_huge = number.trim_start().parse::<u64>().is_ok_and(|it| it > i64::MAX as u64);
            format!("{number}{}{rest}", if is_huge { "UL" } else { "" })
        };
        spelling.split_inclusive(['<', ',', '>']).map(with_suffix).collect()
    }

    fn add(&mut self, ty: CType) -> TypeId {
        self.ast.types.push(ty);
        TypeId(self.ast.types.len() - 1)
    }

    pub(super) fn decayed(&mut self, ty: TypeId) -> TypeId {
        let pointee = match self.ast[ty].shape {
            Shape::Array(element, _) => element,
            Shape::Function { .. } => ty,
            _ => return ty,
        };
        self.add(CType { shape: Shape::Pointer(pointee), ..CType::default() })
    }

    pub(super) fn ty(&mut self, ty: CXType) -> TypeId {
        let api = self.api;
        let key = ty.data[0] as usize;
        if ty.kind == CXType_Invalid {
            return TypeId::default();
        }
        if let Some(&known) = self.types.get(&key) {
            return known;
        }
        let canonical = (api.getCanonicalType)(ty);
        let (plain, alias) = self.desugar(ty);
        let mut converted = CType {
            shape: self.shape(if plain.kind == canonical.kind { plain } else { canonical }),
            is_const: (api.isConstQualifiedType)(canonical) != 0,
            is_volatile: (api.isVolatileQualifiedType)(canonical) != 0,
            is_restrict: (api.isRestrictQualifiedType)(canonical) != 0,
            is_rvalue: canonical.kind == CXType_RValueReference,
            alias: alias.and_then(|alias| self.decl(alias)),
        };
        // An array's qualifiers are those of its elements.
        if let Shape::Array(element, length) = converted.shape {
            converted.shape = Shape::Array(self.qualified(element, &converted), length);
        }
        let id = self.add(converted);
        self.types.insert(key, id);
        id
    }

    fn qualified(&mut self, ty: TypeId, like: &CType) -> TypeId {
        let mut copy = self.ast[ty].clone();
        if (copy.is_const, copy.is_volatile) == (like.is_const, like.is_volatile) {
            return ty;
        }
        (copy.is_const, copy.is_volatile) = (like.is_const, like.is_volatile);
        if let Shape::Array(element, length) = copy.shape {
            copy.shape = Shape::Array(self.qualified(element, like), length);
        }
        self.add(copy)
    }

    /// The type under all typedefs, and the outermost of them.
    fn desugar(&self, mut ty: CXType) -> (CXType, Option<CXCursor>) {
        let mut alias = None;
        loop {
            ty = match ty.kind {
                CXType_Elaborated => (self.api.Type_getNamedType)(ty),
                CXType_Typedef => {
                    let typedef = (self.api.getTypeDeclaration)(ty);
                    alias.get_or_insert(typedef);
                    (self.api.getTypedefDeclUnderlyingType)(typedef)
                }
                _ => return (ty, alias),
            };
        }
    }

    fn shape(&mut self, ty: CXType) -> Shape {
        let api = self.api;
        if let Some(shape) = builtin(ty.kind) {
            return shape;
        }
        let length = match ty.kind {
            CXType_ConstantArray => Some(Length::Constant((api.getArraySize)(ty).max(0) as u64)),
            CXType_VariableArray => Some(Length::Variable),
            CXType_IncompleteArray | CXType_DependentSizedArray => Some(Length::Unstated),
            _ => None,
        };
        if let Some(length) = length {
            return Shape::Array(self.ty((api.getElementType)(ty)), length);
        }
        match ty.kind {
            CXType_Pointer => Shape::Pointer(self.ty((api.getPointeeType)(ty))),
            CXType_LValueReference | CXType_RValueReference => {
                Shape::Reference(self.ty((api.getPointeeType)(ty)))
            }
            CXType_Complex => {
                match builtin((api.getCanonicalType)((api.getElementType)(ty)).kind) {
                    Some(Shape::Real { bytes }) => Shape::Complex { bytes },
                    _ => Shape::HostOnly("a complex type other than `float` and `double`"),
                }
            }
            CXType_Record => {
                self.decl((api.getTypeDeclaration)(ty)).map_or(Shape::Unknown, Shape::Record)
            }
            CXType_Enum => {
                self.decl((api.getTypeDeclaration)(ty)).map_or(Shape::Unknown, Shape::Enum)
            }
            CXType_FunctionProto | CXType_FunctionNoProto => {
                let parameter = |index| {
                    let written = self.ty((api.getArgType)(ty, index));
                    self.decayed(written)
                };
                Shape::Function {
                    parameters: (0..(api.getNumArgTypes)(ty).max(0) as u32)
                        .map(parameter)
                        .collect(),
                    result: self.ty((api.getResultType)(ty)),
                    variadic: ty.kind == CXType_FunctionProto
                        && (api.isFunctionTypeVariadic)(ty) != 0,
                }
            }
            _ => Shape::Unknown,
        }
    }
}

fn builtin(kind: CXTypeKind) -> Option<Shape> {
    let integer = |name, bytes, signed| Shape::Integer { name, bytes, signed };
    Some(match kind {
        CXType_Void => Shape::Void,
        CXType_Bool => Shape::Bool,
        CXType_Char_S => integer("char", 1, true),
        CXType_Char_U if cfg!(target_arch = "x86_64") => {
            Shape::HostOnly("`char` under `-funsigned-char`")
        }
        CXType_Char_U => integer("char", 1, false),
        CXType_SChar => integer("signed char", 1, true),
        CXType_UChar => integer("unsigned char", 1, false),
        CXType_Short => integer("short", 2, true),
        CXType_UShort => integer("unsigned short", 2, false),
        CXType_Char16 => integer("char16_t", 2, false),
        CXType_Int => integer("int", 4, true),
        CXType_UInt => integer("unsigned", 4, false),
        CXType_WChar => integer("wchar_t", 4, true),
        CXType_Char32 => integer("char32_t", 4, false),
        CXType_Long => integer("long", 8, true),
        CXType_ULong => integer("unsigned long", 8, false),
        CXType_LongLong => integer("long long", 8, true),
        CXType_ULongLong => integer("unsigned long long", 8, false),
        CXType_Int128 => integer("__int128", 16, true),
        CXType_UInt128 => integer("unsigned __int128", 16, false),
        CXType_Float => Shape::Real { bytes: 4 },
        CXType_Double => Shape::Real { bytes: 8 },
        CXType_LongDouble => Shape::HostOnly("`long double`"),
        CXType_Float128 => Shape::HostOnly("`__float128`"),
        CXType_Half | CXType_Float16 | CXType_BFloat16 => Shape::HostOnly("a 16-bit floating type"),
        CXType_Atomic => Shape::HostOnly("an `_Atomic` type"),
        CXType_Vector | CXType_ExtVector => Shape::HostOnly("the host's vector types"),
        _ => return None,
    })
}

fn kind(kind: CXCursorKind, name: &str) -> DeclKind {
    match kind {
        CXCursor_VarDecl => DeclKind::Variable,
        CXCursor_ParmDecl => DeclKind::Parameter,
        CXCursor_FieldDecl => DeclKind::Field,
        CXCursor_FunctionDecl => DeclKind::Function,
        CXCursor_CXXMethod if name == "operator=" => DeclKind::SpecialMember,
        CXCursor_CXXMethod | CXCursor_ConversionFunction => DeclKind::Method,
        CXCursor_Constructor | CXCursor_Destructor => DeclKind::SpecialMember,
        CXCursor_FunctionTemplate => DeclKind::FunctionTemplate,
        CXCursor_TypedefDecl | CXCursor_TypeAliasDecl => DeclKind::Typedef,
        CXCursor_StructDecl | CXCursor_UnionDecl | CXCursor_ClassDecl => DeclKind::Record,
        CXCursor_ClassTemplate | CXCursor_ClassTemplatePartialSpecialization => {
            DeclKind::ClassTemplate
        }
        CXCursor_TypeAliasTemplateDecl | CXCursor_ConceptDecl => DeclKind::OtherTemplate,
        CXCursor_TemplateTypeParameter => DeclKind::TypeParameter,
        CXCursor_NonTypeTemplateParameter => DeclKind::ValueParameter,
        CXCursor_TemplateTemplateParameter => DeclKind::TemplateParameter,
        CXCursor_EnumDecl => DeclKind::Enum,
        CXCursor_EnumConstantDecl => DeclKind::Enumerator,
        CXCursor_Namespace => DeclKind::Namespace,
        CXCursor_NamespaceAlias => DeclKind::NamespaceAlias,
        CXCursor_LinkageSpec => DeclKind::Linkage,
        CXCursor_UsingDirective => DeclKind::UsingDirective,
        CXCursor_UsingDeclaration => DeclKind::Using,
        _ => DeclKind::Other,
    }
}

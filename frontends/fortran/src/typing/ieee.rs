//! What device code can use of `ieee_arithmetic`. A GPU has no flags or modes to ask about.

use rex_ir::{DescriptorLayout, Type};

use super::intrinsics::signature;
use super::library::Provided;

/// In the order of their values, from 1, on which both host compilers agree.
const CLASSES: [&str; 10] = [
    "signaling_nan",
    "quiet_nan",
    "negative_inf",
    "negative_normal",
    "negative_subnormal",
    "negative_zero",
    "positive_zero",
    "positive_subnormal",
    "positive_normal",
    "positive_inf",
];

/// `ieee_class_type`. It has no sign, which tells it from the language's integers.
pub(crate) fn class_type(compiler: DescriptorLayout) -> Type {
    let bytes = if compiler == DescriptorLayout::Gfortran { 4 } else { 1 };
    Type::Integer { bytes, signed: false }
}

pub(super) fn provides(name: &str, compiler: DescriptorLayout) -> Option<Provided> {
    let own = name.strip_prefix("ieee_")?.replace("denormal", "subnormal");
    if let Some(position) = CLASSES.iter().position(|it| *it == own) {
        return Some(Provided::IeeeClass(Some(position as u8 + 1)));
    }
    Some(match own.as_str() {
        "class_type" => Provided::IeeeClass(None),
        "other_value" if compiler == DescriptorLayout::Gfortran => Provided::IeeeClass(Some(0)),
        "other_value" => Provided::IeeeClass(Some(11)),
        "is_nan" => Provided::Intrinsic("isnan"),
        "copy_sign" => Provided::Intrinsic("sign"),
        "scalb" => Provided::Intrinsic("scale"),
        "selected_real_kind" => Provided::Intrinsic("selected_real_kind"),
        _ => signature(name).map_or(Provided::HostOnly, |it| Provided::Intrinsic(it.name)),
    })
}

//! The host's own run of device code in C and C++. Each layer is a prefix of one statement.

use rex_abi::Routine;
use rex_ir::Unit;
use rex_ir::plan::{Fallback, Layer};

use super::Printer;
use crate::host::code::Code;
use crate::host::fallback::{limited, or_zero, print};

impl Printer<'_> {
    pub(super) fn fallback(&mut self, Fallback { layers: own, packs, .. }: &Fallback) {
        self.code.append(layers(self.unit, own));
        self.code.open("{");
        for pack in packs {
            self.code.open(format!("[&](typename rex_own<decltype({pack})>::rex_t... {pack}) {{"));
        }
        self.before = Some(self.code.split());
        packs.iter().rev().for_each(|pack| self.code.close(format!("}}({pack}...);")));
        self.code.close("}");
    }
}

pub fn layers(unit: &Unit, layers: &[Layer]) -> Code {
    let mut code = Code::default();
    let unless = |condition: String| format!("if ({condition}) {{}} else");
    for layer in layers {
        match layer {
            Layer::Directive(directive) => code.directive(print(unit, directive)),
            Layer::Limited(directive) => {
                code.directive(print(unit, &limited(unit, directive, &Routine::WithinLimit.name())))
            }
            Layer::League { teams, condition, thread_limit, repeats } => {
                let [teams, limit] = [teams, thread_limit].map(|it| or_zero(unit, it));
                let condition = condition
                    .as_ref()
                    .map_or("1".to_owned(), |it| format!("!!({})", unit.spell(it)));
                let arguments = format!("{teams}, {condition}, {limit}, {}", u8::from(*repeats));
                let [league, next] = [Routine::League, Routine::NextTeam].map(Routine::name);
                code.line(format!("for ({league}({arguments}); {next}();)"));
            }
            Layer::FirstTeam => code.line(unless(format!("!{}()", Routine::IsFirstTeam.name()))),
            Layer::Dealt { chunk, .. } => {
                code.line(unless(format!("{}({}), 0", Routine::Deal.name(), or_zero(unit, chunk))))
            }
            Layer::OnThread(thread) => {
                code.line(unless(format!("!{}({})", Routine::IsThread.name(), unit.spell(thread))))
            }
            Layer::EachThread(directive) => {
                code.directive(print(unit, directive));
                let size = Routine::TeamSize.name();
                code.line(format!("for (rex_thread = 0; rex_thread < {size}(); rex_thread++)"));
            }
            Layer::Saved(symbols) => {
                for name in symbols.iter().map(|&it| &unit[it].name) {
                    let own = format!("rex_saved_{}", rex_ir::identifier(name));
                    code.line(format!(
                        "for (rex_saved<sizeof {name}> {own}(&{name}); {own}.rex_once();)"
                    ));
                }
            }
            Layer::OwnTarget { pointer, lower, length, is_initialized } => {
                let (name, make) = (&unit[*pointer].name, Routine::OwnTarget.name());
                let lower = lower.as_ref().map_or("0".to_owned(), |it| unit.spell(it));
                let source = if *is_initialized { format!("&{name}[{lower}]") } else { "0".into() };
                let (own, ty) = (format!("rex_own_{name}"), format!("__typeof__({name})"));
                let bytes = format!("({}) * sizeof *{name}", unit.spell(length));
                code.line(format!("for (void *{own} = (void *){make}({source}, {bytes}); {own};)"));
                code.line(format!(
                    "for ({ty} {name} = ({ty}){own} - ({lower}); {own}; __builtin_free({own}), {own} = 0)"
                ));
            }
            // Constructors see to that.
            Layer::Fresh(_) => {}
        }
    }
    code
}

/// What starts each pass of a [`Layer::Dealt`] loop.
pub fn pass() -> Code {
    let mut code = Code::default();
    code.line(format!("if (!{}()) {{}} else", Routine::TakesPass.name()));
    code
}

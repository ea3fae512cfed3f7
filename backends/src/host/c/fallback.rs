//! The host's own run of device code in C and C++. Each layer is a prefix of one statement.

use rex_ir::Unit;
use rex_ir::plan::{Fallback, Layer};

use super::Printer;
use crate::host::code::Code;
use crate::host::fallback::{limited, or_zero, print};
use crate::host::names::spell;

impl Printer<'_> {
    pub(super) fn fallback(&mut self, fallback: &Fallback, packs: &[&str]) -> Code {
        self.code.reopen("} else {");
        self.code.line("rex_fallback();");
        self.code.append(layers(self.unit, &fallback.layers));
        self.code.open("{");
        for pack in packs {
            self.code.open(format!("[&](typename rex_own<decltype({pack})>::rex_t... {pack}) {{"));
        }
        let before = self.code.split();
        packs.iter().rev().for_each(|pack| self.code.close(format!("}}({pack}...);")));
        (0..3).for_each(|_| self.code.close("}"));
        before
    }
}

pub fn layers(unit: &Unit, layers: &[Layer]) -> Code {
    let mut code = Code::default();
    let unless = |condition: String| format!("if ({condition}) {{}} else");
    for layer in layers {
        match layer {
            Layer::Directive(directive) => code.directive(print(unit, directive)),
            Layer::Limited(directive) => {
                code.directive(print(unit, &limited(unit, directive, "rex_within_limit")))
            }
            Layer::League { teams, condition, thread_limit, repeats } => {
                let [teams, limit] = [teams, thread_limit].map(|it| or_zero(unit, it));
                let condition = condition
                    .as_ref()
                    .map_or("1".to_owned(), |it| format!("!!({})", spell(unit, it)));
                let arguments = format!("{teams}, {condition}, {limit}, {}", u8::from(*repeats));
                code.line(format!("for (rex_league({arguments}); rex_next_team();)"));
            }
            Layer::FirstTeam => code.line(unless("!rex_is_first_team()".to_owned())),
            Layer::Dealt { chunk, .. } => {
                code.line(unless(format!("rex_deal({}), 0", or_zero(unit, chunk))))
            }
            Layer::OnThread(thread) => {
                code.line(unless(format!("!rex_is_thread({})", spell(unit, thread))))
            }
            Layer::EachThread(directive) => {
                code.directive(print(unit, directive));
                code.line("for (rex_thread = 0; rex_thread < rex_team_size(); rex_thread++)");
            }
            Layer::Saved(symbols) => {
                for name in symbols.iter().map(|&it| &unit[it].name) {
                    let own = format!("rex_saved_{}", rex_ir::identifier(name));
                    code.line(format!(
                        "for (rex_saved<sizeof {name}> {own}(&{name}); {own}.rex_once();)"
                    ));
                }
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
    code.line("if (!rex_takes_pass()) {} else");
    code
}

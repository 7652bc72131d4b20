# SPDX-License-Identifier: GPL-2.0-only

GENERATED += build/gen/flame_page.inc

# The page with its style and script inside, as one C++ string literal.
build/gen/flame_page.inc: user/views/flame/page/page.html user/views/flame/page/page.css \
		$(addprefix user/views/flame/page/,model.js chart.js controls.js)
	$(call step,EMBED)
	$(Q){ printf 'R"page('; sed -e '/^@STYLE@$$/{r $(word 2,$^)' -e 'd}' \
		$(foreach script,$(filter %.js,$^),-e '/^@SCRIPT@$$/r $(script)') -e '/^@SCRIPT@$$/d' $<; \
		echo ')page"'; } >$@

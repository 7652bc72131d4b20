# SPDX-License-Identifier: GPL-2.0-only

GENERATED += build/gen/flame_page.inc

# In the order in which they run.
PAGE_SCRIPTS := $(patsubst %,user/views/flame/page/%.js,format data boxes models pattern search \
	chart timeline functions summary address controls)

build/gen/flame_page.js: $(PAGE_SCRIPTS)
	$(call step,JOIN)
	$(Q)cat $^ >$@

# The page with its style and script inside, as one C++ string literal.
build/gen/flame_page.inc: user/views/flame/page/page.html user/views/flame/page/page.css \
		build/gen/flame_page.js
	$(call step,EMBED)
	$(Q){ printf 'R"page('; sed -e '/^@STYLE@$$/{r $(word 2,$^)' -e 'd}' \
		-e '/^@SCRIPT@$$/{r $(word 3,$^)' -e 'd}' $<; echo ')page"'; } >$@

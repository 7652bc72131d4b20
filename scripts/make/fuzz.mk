# SPDX-License-Identifier: GPL-2.0-only
# user/tests/fuzz/NAME_fuzz.cpp becomes build/fuzz/NAME. `make fuzz` runs each for
# FUZZ_SECONDS, and `make fuzz-NAME` one. Inputs that fail are kept in build/fuzz/.

FUZZ_SECONDS ?= 60
FUZZERS := $(patsubst user/tests/fuzz/%_fuzz.cpp,%,$(wildcard user/tests/fuzz/*_fuzz.cpp))
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all

fuzz_objects = $(patsubst %,build/fuzz/obj/%.o,$(basename $1))

build/fuzz/obj/%.o: %.cpp | $(GENERATED)
	$(call step,CLANG)
	$(Q)$(CCACHE) clang++ $(CXX_FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

build/fuzz/obj/%.o: %.c | $(GENERATED)
	$(call step,CLANG)
	$(Q)$(CCACHE) clang $(C_FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(FUZZERS:%=build/fuzz/%): build/fuzz/%: \
		$$(call fuzz_objects,user/tests/fuzz/$$*_fuzz.cpp $$(FUZZ_SOURCES_$$*))
	$(call step,LINK)
	$(Q)clang++ $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(CLIENT_LIBS)

.PHONY: fuzz $(FUZZERS:%=fuzz-%)
fuzz:
	$(Q)scripts/deps build fuzz
	$(Q)$(MAKE) $(PARALLEL) --output-sync $(FUZZERS:%=fuzz-%) fuzz-page_pattern

.PHONY: fuzz-page_pattern
fuzz-page_pattern:
	$(Q)node user/tests/fuzz/page_pattern_fuzz.js

# FUZZ_SEEDS_NAME lists files to start from.
$(FUZZERS:%=fuzz-%): fuzz-%: build/fuzz/% $$(FUZZ_SEEDS_$$*)
	$(Q)mkdir -p $<.corpus
	$(Q)$(if $(FUZZ_SEEDS_$*),cp -r $(FUZZ_SEEDS_$*) $<.corpus)
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 -artifact_prefix=$<- $<.corpus

# SPDX-License-Identifier: GPL-2.0-only
# Most of a compiler's time goes to the same library headers again. So the checks that only need to
# see the code read each folder of the library as one source, which is four times as fast. That is
# why no two files there may define one name, even in their anonymous namespaces.

# $(call by_folder,FILES) replaces the library's files with the sources that stand for their folders.
IN_FOLDERS = $(filter user/%.cpp,$(LIB_SOURCES))
by_folder = $(filter-out $(IN_FOLDERS),$1) \
	$(patsubst %/,build/gen/folders/%.cpp,$(sort $(dir $(filter $(IN_FOLDERS),$1))))
includes_of = printf '\#include "%s"\n' $(patsubst user/%,%,$(sort $(wildcard $1/*.cpp)))

.PRECIOUS: build/gen/folders/%.cpp
build/gen/folders/%.cpp: FORCE
	@mkdir -p $(@D); $(call includes_of,$*) | cmp -s - $@ || $(call includes_of,$*) >$@

# Shows that the client compiles and links. Nothing runs it.
$(OUT)/obj/build/gen/folders/%.o: FILE_FLAGS += -O0 -Wno-subobject-linkage
$(OUT)/obj/client-by-folder: $(call objects,$(call by_folder,$(call sources_in,cli) $(LIB_SOURCES)))
	$(call step,LINK)
	$(Q)$(LINK) $^ $(CLIENT_LIBS)

.PHONY: check-client
check-client: $(OUT)/obj/client-by-folder

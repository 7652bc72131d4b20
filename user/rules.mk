# SPDX-License-Identifier: GPL-2.0-only
#
# The client, its unit tests and its benchmarks. Sources are found by wildcard,
# and FILE.cpp compiles to build/obj/FILE.o.
#
# rules.mk in any folder of user/, such as user/tests/AREA/, may append to:
#
#   LIB_SOURCES       generated .cpp or .c files (under build/gen/) for the library
#   GENERATED         files that must exist before anything compiles or is linted;
#                     build/gen/ is on the include path
#   CLIENT_LIBS       libraries to link
#   TEST_NEEDS_AREA   programs and data that build/tests/AREA uses when it runs
#                     (TEST_NEEDS_cli also serves the pytest files in user/tests/cli/)
#   TEST_LIBS_AREA    objects and libraries for build/tests/AREA alone
#   BENCH_LIBS_NAME   the same for build/benchmarks/NAME
#   FUZZ_SOURCES_NAME what build/fuzz/NAME needs
#
# user/tests/AREA/x86/ and arm64/ have an area's tests for one machine.
#
# For one file's flags: `build/obj/user/AREA/FILE.o: FILE_FLAGS += ...`.
# Tests run from the top of the checkout; SOURCE_DIR and BUILD_DIR name it and build/.

CCACHE := $(shell command -v ccache)
LINKER := $(if $(CROSS),,$(if $(shell command -v mold),-fuse-ld=mold,$(if $(shell command -v ld.lld),-fuse-ld=lld)))

CFLAGS ?= -O2 -g1
CXXFLAGS ?= -O2 -g1
WERROR ?= -Werror
WARNINGS = -Wall -Wextra -Wno-psabi $(WERROR)

PACKAGES := libnl-genl-3.0 libdw libelf libdebuginfod libtraceevent libzstd liblzma zlib fmt protobuf-lite \
	ncursesw
# Asked once, and only by a recipe: the packages may not be installed before that.
PACKAGE_FLAGS = $(eval PACKAGE_FLAGS := \
	$(call flags_of,$(PACKAGES)))$(PACKAGE_FLAGS)
CLIENT_LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lboost_program_options -liberty

INCLUDES = -Iuser -Ikmod/include -Ikmod -Ikmod/arch/$(PORT) -Ibuild/gen $(PACKAGE_FLAGS) -DCCTRACE_VERSION='"$(VERSION)"'
C_FLAGS = -std=gnu11 $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) $(FILE_FLAGS)
CXX_FLAGS = -std=c++20 $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CXXFLAGS) $(FILE_FLAGS)
LINK = $(CXX) $(LINKER) -pthread -Wl,--as-needed $(LDFLAGS) -o $@

sources_in = $(foreach folder,$1,$(wildcard user/$(folder)/*.cpp user/$(folder)/*/*.cpp))

LIB := $(OUT)/libcctrace.a
LIB_SOURCES := $(filter-out user/tests/% user/benchmarks/% user/cli/%,$(call sources_in,*))
# Recordings are filtered by the module's own code.
LIB_SOURCES += kmod/filter/filter.c
# The module's user walker and its readers of runtimes, which tests and benchmarks run on the host.
WALKER_SOURCES := $(wildcard kmod/unwind/*.c kmod/runtime/*.c)

TEST_AREAS := $(sort $(patsubst user/tests/%/,%,$(dir $(wildcard user/tests/*/*_test.cpp))))
UNIT_TESTS := $(TEST_AREAS:%=$(OUT)/tests/%)
TEST_SUPPORT := $(filter-out %_test.cpp,$(wildcard user/tests/support/*.cpp))
BENCHMARKS := $(patsubst user/%.cpp,$(OUT)/%,$(wildcard user/benchmarks/*.cpp))

objects = $(patsubst %,$(OUT)/obj/%.o,$(basename $1))

include $(sort $(wildcard user/*/rules.mk user/*/*/rules.mk))

$(OUT)/obj/%.o: %.cpp kmod/VERSION | $(GENERATED)
	$(call step,CXX)
	$(Q)$(CCACHE) $(CXX) $(CXX_FLAGS) -MMD -MP -c -o $@ $<

$(OUT)/obj/%.o: %.c | $(GENERATED)
	$(call step,CC)
	$(Q)$(CCACHE) $(CC) $(C_FLAGS) -MMD -MP -c -o $@ $<

# Changes when a source comes or goes, so that no stale object stays in the library.
$(OUT)/obj/sources: FORCE
	@mkdir -p $(@D); echo $(LIB_SOURCES) | cmp -s - $@ || echo $(LIB_SOURCES) >$@

$(LIB): $(call objects,$(LIB_SOURCES)) $(OUT)/obj/sources
	$(call step,AR)
	$(Q)rm -f $@; $(AR) rcsT $@ $(filter %.o,$^)

# Commands register themselves and nothing refers to them, so a library would drop them.
$(OUT)/cctrace: $(call objects,$(call sources_in,cli)) $(LIB)
	$(call step,LINK)
	$(Q)$(LINK) $^ $(CLIENT_LIBS)

# Catch2's macros take far longer to optimise than the tests take to run.
$(OUT)/obj/user/tests/%.o: FILE_FLAGS += -O0 -DSOURCE_DIR='"."' -DBUILD_DIR='"$(OUT)"'

$(OUT)/obj/user/tests/%.o: ROOT_IN_USE = $(GUEST_ROOT)
$(UNIT_TESTS): private ROOT_IN_USE = $(GUEST_ROOT)

$(UNIT_TESTS): $(OUT)/tests/%: $$(call objects,$$(wildcard user/tests/$$*/*.cpp user/tests/$$*/$(PORT)/*.cpp) $(TEST_SUPPORT)) $(LIB) \
		$$(filter-out -%,$$(TEST_LIBS_$$*)) | $$(TEST_NEEDS_$$*)
	$(call step,LINK)
	$(Q)$(LINK) $^ $(filter -%,$(TEST_LIBS_$*)) $(CLIENT_LIBS) $(shell $(PKG_CONFIG) --libs catch2)

$(BENCHMARKS): $(OUT)/benchmarks/%: $(OUT)/obj/user/benchmarks/%.o $(LIB) $$(filter-out -%,$$(BENCH_LIBS_$$*))
	$(call step,LINK)
	$(Q)$(LINK) $^ $(filter -%,$(BENCH_LIBS_$*)) $(CLIENT_LIBS)

.PHONY: client unit-tests benchmarks
client: $(OUT)/cctrace
unit-tests: $(UNIT_TESTS)
benchmarks: $(BENCHMARKS)

-include $(shell find $(OUT)/obj build/fuzz/obj -name '*.d' 2>/dev/null)

# SPDX-License-Identifier: GPL-2.0-only
# arm64's tables and its build of the walker, on any host.

ARM64_WALKER := $(patsubst %,$(OUT)/obj/as-arm64/%.o,$(basename $(wildcard kmod/unwind/*.c)) \
	user/tests/unwind/libdw_check)
AS_ARM64 = $(subst -Ikmod/arch/$(PORT),-Ikmod/arch/arm64,$1)

$(OUT)/obj/as-arm64/%.o: %.c | $(GENERATED)
	$(call step,CC)
	$(Q)$(CCACHE) $(CC) $(call AS_ARM64,$(C_FLAGS)) -MMD -MP -c -o $@ $<

$(OUT)/obj/as-arm64/%.o: %.cpp | $(GENERATED)
	$(call step,CXX)
	$(Q)$(CCACHE) $(CXX) $(call AS_ARM64,$(CXX_FLAGS)) -MMD -MP -c -o $@ $<

# Before the host's port.
$(OUT)/obj/user/tests/arm64/%.o: FILE_FLAGS += -iquote kmod/arch/arm64
TEST_LIBS_arm64 += $(ARM64_WALKER)
TEST_NEEDS_arm64 += $(OUT)/tests/arm64-libraries

$(OUT)/tests/arm64-libraries: FORCE
	$(Q)mkdir -p $(@D) && root=$(if $(filter arm64,$(HOST_ARCH)),,$$(ARCH=arm64 scripts/kernel --root libraries)) && \
		ln -sfn $$root/usr/lib/aarch64-linux-gnu $@

# `make check-tables ARCH=arm64` runs this one.
$(OUT)/tests/check-tables-arm64: $(OUT)/obj/user/tests/unwind/tools/check_tables.o $(ARM64_WALKER) $(LIB)
	$(call step,LINK)
	$(Q)$(LINK) $^ $(CLIENT_LIBS)

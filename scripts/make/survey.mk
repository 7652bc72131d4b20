# SPDX-License-Identifier: GPL-2.0-only
# SURVEY='...' passes options to scripts/survey.

.PHONY: survey
survey:
	$(Q)scripts/deps build guest test survey
	$(Q)$(MAKE) $(PARALLEL) client build/tests/compare-stops
	$(Q)$(PYTHON) scripts/survey $(SURVEY)

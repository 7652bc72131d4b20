# SPDX-License-Identifier: GPL-2.0-only

GENERATED += build/gen/pprof.pb.h
LIB_SOURCES += build/gen/pprof.pb.cpp

build/gen/pprof.pb.h build/gen/pprof.pb.cpp &: user/views/export/pprof.proto
	$(call step,PROTOC)
	$(Q)protoc --proto_path=$(<D) --cpp_out=$(@D) $< && mv $(@D)/pprof.pb.cc $(@D)/pprof.pb.cpp

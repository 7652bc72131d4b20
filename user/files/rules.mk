# SPDX-License-Identifier: GPL-2.0-only

GENERATED += build/gen/jobs.pb.h
LIB_SOURCES += build/gen/jobs.pb.cpp

build/gen/jobs.pb.h build/gen/jobs.pb.cpp &: user/files/jobs.proto
	$(call step,PROTOC)
	$(Q)protoc --proto_path=$(<D) --cpp_out=$(@D) $< && mv $(@D)/jobs.pb.cc $(@D)/jobs.pb.cpp

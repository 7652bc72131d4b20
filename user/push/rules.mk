# SPDX-License-Identifier: GPL-2.0-only

GENERATED += build/gen/push.pb.h
LIB_SOURCES += build/gen/push.pb.cpp

build/gen/push.pb.h build/gen/push.pb.cpp &: user/push/push.proto
	$(call step,PROTOC)
	$(Q)protoc --proto_path=$(<D) --cpp_out=$(@D) $< && mv $(@D)/push.pb.cc $(@D)/push.pb.cpp

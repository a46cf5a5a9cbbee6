# For scripts/fuzz. It builds the parsers alone, since the whole library takes minutes with the sanitizers.
# The linker drops what they do not call, such as the writers, and with it the need for any device code.
sources := fuzz/parsers.cpp \
  $(addprefix src/core/,array.cpp axes.cpp dtype.cpp progress.cpp shape.cpp view.cpp) \
  $(addprefix src/core/system/,system.cpp threads.cpp posix/files.cpp posix/system.cpp) \
  src/storage/container.cpp \
  $(addprefix src/ops/diff/,patch_codec.cpp patch_data.cpp positions.cpp region.cpp) \
  $(filter-out %/formats.cpp %/spill.cpp %/write.cpp %/write_fields.cpp,$(wildcard src/io/*.cpp src/io/*/*.cpp))
objects := $(sources:%.cpp=build/fuzz/%.o)
sanitizers := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
compile := clang++ -std=c++20 $(sanitizers) -gline-tables-only -ffunction-sections -fdata-sections \
  -D_GLIBCXX_ASSERTIONS -DHAVE_ZLIB -Iinclude -Isrc -isystem /usr/include/nifti

build/fuzz/parsers: $(objects)
	clang++ $(sanitizers) -fuse-ld=lld -Wl,--gc-sections $^ -lfmt -lzstd -lz -lpugixml \
	  -lisal -ltbb -lpng -ljpeg -ltiff -lnifti2 -lteem -o $@

build/fuzz/precompiled.pch: cmake/precompiled.hpp fuzz/Makefile
	mkdir -p $(@D)
	$(compile) -fpch-instantiate-templates $< -o $@

build/fuzz/%.o: %.cpp build/fuzz/precompiled.pch
	mkdir -p $(@D)
	$(compile) -include-pch build/fuzz/precompiled.pch -MMD -MP -c $< -o $@

-include $(objects:.o=.d)

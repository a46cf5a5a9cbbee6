# For scripts/fuzz. It builds the parsers alone, since the whole library takes minutes with the sanitizers.
# The linker drops what they do not call, such as the writers, and with it the need for any device code.
sources := fuzz/parsers.cpp \
  $(addprefix src/core/,array.cpp axes.cpp crc32.cpp dtype.cpp envelope.cpp shape.cpp system.cpp view.cpp) \
  $(addprefix src/diff/,patch_codec.cpp patch_data.cpp positions.cpp region.cpp) \
  $(addprefix src/io/,filterbank.cpp flo.cpp mapping.cpp npy.cpp stream.cpp tiff_description.cpp)
objects := $(sources:%.cpp=build/fuzz/%.o)
sanitizers := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

build/fuzz/parsers: $(objects)
	clang++ $(sanitizers) -fuse-ld=lld -Wl,--gc-sections $^ -lfmt -lzstd -lz -lpugixml -o $@

build/fuzz/%.o: %.cpp fuzz/Makefile
	mkdir -p $(@D)
	clang++ -std=c++20 $(sanitizers) -gline-tables-only -ffunction-sections -fdata-sections -D_GLIBCXX_ASSERTIONS \
	  -Iinclude -Isrc -MMD -MP -c $< -o $@

-include $(objects:.o=.d)

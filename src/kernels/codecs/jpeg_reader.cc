// JPEG, through libjpeg-turbo.

#include <algorithm>
#include <cstring>

#include "base/buffer.h"
#include "kernels/codecs/jpeg_huffman.h"
#include "kernels/codecs/jpeg_source.h"
#include "kernels/codecs/reader.h"

namespace feedline {
namespace {

// Each scan visits every block, however few bytes it has. Encoders write about ten.
constexpr int kMostJpegScans = 100;

void limit_jpeg_scans(j_common_ptr state) {
  if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > kMostJpegScans) {
    JpegErrors::of(state).jump("it has more than 100 scans");
  }
}

// Adobe's files store the light that each ink lets through, and others the ink itself.
void inks_to_rgb(const uint8_t* inks, int64_t count, bool is_adobe, uint8_t* out) {
  const int invert = is_adobe ? 0 : 255;
  for (int64_t i = 0; i < count; ++i, inks += 4, out += 3) {
    for (int c = 0; c < 3; ++c) out[c] = (inks[c] ^ invert) * (inks[3] ^ invert) / 255;
  }
}

// libjpeg-turbo writes an aligned row straight to memory, which costs more than copying it would.
bool bypasses_cache(const uint8_t* row) { return reinterpret_cast<uintptr_t>(row) % 32 == 0; }

class JpegReader final : public ImageReader {
 public:
  JpegReader() = default;
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() override { jpeg_destroy_decompress(&state_); }

  ImageInfo open(std::string_view file, const ImageRequest& request) override {
    file_ = file;
    request_ = request;
    read_header(file);
    const bool is_cmyk = state_.out_color_space == JCS_CMYK;
    channels_ = (request.channels == 0 ? state_.num_components : request.channels) == 1 ? 1 : 3;
    if (is_cmyk) {
      channels_ = 3;
    } else {
      state_.out_color_space = channels_ == 1 ? JCS_GRAYSCALE : JCS_RGB;
    }
    state_.scale_denom = request_.jpeg.ratio;
    state_.do_fancy_upsampling = request_.jpeg.fancy_upscaling ? TRUE : FALSE;
    state_.dct_method = request_.jpeg.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
    errors_.guard([&] { jpeg_calc_output_dimensions(&state_); });
    // A block of 64 samples takes a bit at least.
    constexpr int64_t kDensest = 64 * 8;
    return {.height = state_.output_height,
            .width = state_.output_width,
            .channels = channels_,
            .stored_height = state_.image_height,
            .stored_width = state_.image_width,
            .is_cmyk = is_cmyk,
            .exif = source_.exif(),
            .densest = request_.jpeg.recover_truncated ? 0 : kDensest};
  }

  void read(uint8_t* out) override {
    read_window({.height = state_.output_height, .width = state_.output_width}, out);
  }

  bool reads_windows() const override { return true; }

  void read_window(const PixelWindow& window, uint8_t* out) override {
    const bool has_end = source_.has_end();
    const int64_t height = state_.output_height;
    // A file with no end is read as far as it goes, so that it fails whatever the window.
    const int64_t end_row = has_end ? window.top + window.height : height;
    const auto decode = [&] {
      const int64_t skipped_columns = has_end && skips_exactly() ? skip_to(window) : 0;
      read_rows({window.top, window.left - skipped_columns, window.height, window.width}, end_row,
                out);
    };
    start();
    const bool is_own = has_end && huffman_.attach(state_, source_.unread());
    decode();
    if (is_own && !huffman_.finish()) {
      open(file_, request_);  // With the library's own decoder again.
      start();
      decode();
    }

    const int64_t rows = state_.output_scanline;
    // Zeros pass for data, so a download that was preallocated and then cut can fill every row.
    if (rows == height && !has_end && !request_.jpeg.recover_truncated &&
        request_.jpeg.acceptable_fraction >= 1) {
      cut_short("before its end marker");
    }
    if (rows < end_row) {
      if (static_cast<float>(rows) / static_cast<float>(height) <
          std::min(request_.jpeg.acceptable_fraction, 1.0F)) {
        cut_short(text("at row {} of {}", rows, height));
      }
      const int64_t kept = std::clamp<int64_t>(rows - window.top, 0, window.height);
      const int64_t row_size = window.width * channels_;
      std::memset(out + (kept * row_size), 0, (window.height - kept) * row_size);
    }
    jpeg_abort_decompress(&state_);
  }

 private:
  [[noreturn]] static void cut_short(std::string_view where) {
    invalid("the JPEG is cut short {}", where);
  }

  void start() {
    bool started = false;
    errors_.guard([&] { started = jpeg_start_decompress(&state_); });
    if (!started) cut_short("before its last scan");
  }

  void read_header(std::string_view file) {
    // libjpeg would keep tables from one file for the next, so it starts anew. That is cheap.
    jpeg_destroy_decompress(&state_);
    state_.err = &errors_;
    int status = JPEG_SUSPENDED;
    errors_.guard([&] {
      jpeg_create_decompress(&state_);
      state_.progress = &progress_;
      source_.attach(state_, file, request_.jpeg.recover_truncated);
      status = jpeg_read_header(&state_, TRUE);
    });
    if (status != JPEG_HEADER_OK) cut_short("in its header");
  }

  // Whether libjpeg can leave out rows and columns with no effect on the others. Some versions
  // fail to when scaling or with plain upsampling, and when they smooth a progressive image that
  // lacks some of its first coefficients.
  bool skips_exactly() const {
    if (request_.jpeg.ratio != 1 || !request_.jpeg.fancy_upscaling) return false;
    constexpr int kSmoothed = 10;
    for (int c = 0; state_.progressive_mode && c < state_.num_components; ++c) {
      const int* missing_bits = state_.coef_bits[c];
      if (std::count(missing_bits, missing_bits + kSmoothed, 0) != kSmoothed) return false;
    }
    return true;
  }

  // Leaves out the rows above the window and most columns beside it. Returns the first column.
  int64_t skip_to(const PixelWindow& window) {
    // Upsampling blends each sample with its neighbours, and treats the edge of the columns as
    // that of the image. It also has another method for very few columns.
    constexpr int64_t kFewestColumns = 16;
    const int64_t margin = state_.max_h_samp_factor > 1 ? state_.max_h_samp_factor : 0;
    const int64_t end = std::min<int64_t>(
        std::max(window.left + window.width + margin, kFewestColumns), state_.output_width);
    auto first = static_cast<JDIMENSION>(
        std::max<int64_t>(std::min(window.left - margin, end - kFewestColumns), 0));
    auto count = static_cast<JDIMENSION>(end - first);
    errors_.guard([&] {
      jpeg_crop_scanline(&state_, &first, &count);
      jpeg_skip_scanlines(&state_, static_cast<JDIMENSION>(window.top));
    });
    return first;
  }

  // Reads until `end_row` or the end of the file, and keeps what lies in the window.
  void read_rows(const PixelWindow& window, int64_t end_row, uint8_t* out) {
    const bool is_cmyk = state_.out_color_space == JCS_CMYK;
    const int64_t row_size = window.width * channels_;
    const bool fits = !is_cmyk && window.width == state_.output_width;
    const Ref<Buffer> spare =
        allocate_buffer((size_t{state_.output_width} * state_.output_components) + 1);
    JSAMPROW spare_row = reinterpret_cast<JSAMPROW>(spare->data) + 1;  // See bypasses_cache().
    const uint8_t* wanted = spare_row + (window.left * state_.output_components);
    errors_.guard([&] {
      while (state_.output_scanline < end_row) {
        const int64_t y = state_.output_scanline - window.top;
        uint8_t* to = y >= 0 && y < window.height ? out + (y * row_size) : nullptr;
        JSAMPROW row = to && fits && !bypasses_cache(to) ? to : spare_row;
        if (jpeg_read_scanlines(&state_, &row, 1) == 0) return;
        if (!to || row == to) continue;
        if (is_cmyk) {
          inks_to_rgb(wanted, window.width, state_.saw_Adobe_marker, to);
        } else {
          std::memcpy(to, wanted, row_size);
        }
      }
    });
  }

  JpegErrors errors_{"the JPEG is not valid"};
  JpegSource source_;
  jpeg_progress_mgr progress_{.progress_monitor = limit_jpeg_scans};
  jpeg_decompress_struct state_{};
  JpegHuffman huffman_;
  std::string_view file_;
  ImageRequest request_;
  int channels_ = 0;
};

}  // namespace

std::unique_ptr<ImageReader> make_jpeg_reader() { return std::make_unique<JpegReader>(); }

}  // namespace feedline

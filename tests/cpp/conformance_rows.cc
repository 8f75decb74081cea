// A new stage joins the conformance suite with one row here.

#include "api/access.h"
#include "conformance.h"
#include "stages/stages.h"

namespace feedline::test {
namespace {

constexpr int kIndexable = Row::kIndexable;
constexpr int kShuffled = Row::kShuffled;
constexpr const char* kAll = "0 1 2 3 4 5 6 7";
constexpr const char* kAllWithError = "0 1 2 ! 4 5 6 7";

const TensorSpec kInts{DType::kInt64, {Shape::kUnknown}};
const TensorSpec kPair{DType::kInt64, {2}};
const TensorSpec kFloat{DType::kFloat32, Shape()};

Exprs twice(X x) { return {x[0] * 2}; }
Exprs with_draw(X x) { return {x[0], random_uniform({})}; }
Element negated(const Element& element) { return element_of(-number(element)); }
bool is_even(const Element& element) { return number(element) % 2 == 0; }
Dataset short_range(X x) { return Dataset::range(x[0] * 10, x[0] * 10 + x[0] % 3 + 1); }

// The C++ API takes these counts as plain numbers, but the stages take symbolic ones too.
Dataset sized_by(X x) {
  const stages::Count n(ExprAccess::value_of(x[0] % 2 + 1), "n");
  const stages::Count one(ExprAccess::value_of(x[0] * 0 + 1), "one");
  const StagePtr shard = stages::shard(DatasetAccess::stage_of(Dataset::range(3)), n, 0);
  return DatasetAccess::wrap(stages::batch(stages::shuffle(shard, one, {}, true), n, false));
}

std::vector<Row> core_rows() {
  // clang-format off
  return {
    {"tensor_slices",
     [](In) { return Dataset::from_tensor_slices({ints({5, 6, 7}), reshape(ints({1, 2, 3, 4, 5, 6}), {3, 2})}); },
     "5:[1,2] 6:[3,4] 7:[5,6]", nullptr, 3, kIndexable, {kInt, kPair}},
    {"tensor_slices_of_strings",
     [](In) { return Dataset::from_tensor_slices({Tensor::of<Bytes>({Bytes("a"), Bytes("bc"), Bytes("d")})}).batch(2); },
     "[a,bc] [d]", nullptr, 2, kIndexable, {{DType::kString, {Shape::kUnknown}}}},
    {"tensors", [](In) { return Dataset::from_tensors({4, ints({1, 2})}); },
     "4:[1,2]", nullptr, 1, kIndexable, {kInt, kPair}},
    {"range", [](In) { return Dataset::range(9, -2, -3); }, "9 6 3 0", nullptr, 4, kIndexable},
    {"range_empty", [](In) { return Dataset::range(3, 3); }, "", nullptr, 0, kIndexable},
    {"counter", [](In) { return Dataset::counter(5, -2).take(4); }, "5 3 1 -1", nullptr, 4, kIndexable},
    {"generator", [](In) { return generate(5); }, "0 1 2 3 4", nullptr, kUnknown},

    {"map", [](In in) { return in.map(twice); }, "0 2 4 6 8 10 12 14", "0 2 4 ! 8 10 12 14", 8, kIndexable},
    {"map_fused",
     [](In in) { return in.take(5).map(twice).map([](X x) { return Exprs{x[0] + 1, x[0] * ints({1, -1})}; }); },
     "1:[0,0] 3:[2,-2] 5:[4,-4] 7:[6,-6] 9:[8,-8]", "1:[0,0] 3:[2,-2] 5:[4,-4] ! 9:[8,-8]", 5, kIndexable, {kInt, kPair}},
    {"map_cond",
     [](In in) { return in.map([](X x) { return cond(x[0] < 2, [&] { return Exprs{-x[0]}; }, [&] { return twice(x); }); }); },
     "0 -1 4 6 8 10 12 14", "0 -1 4 ! 8 10 12 14", 8, kIndexable},
    {"map_random", [](In in) { return in.take(5).map(with_draw); },
     "0:? 1:? 2:? 3:? 4:?", "0:? 1:? 2:? ! 4:?", 5, kIndexable, {kInt, kFloat}},
    {"map_random_around_shuffle",
     [](In in) { return in.take(6).map(with_draw).shuffle(6).map([](X x) { return Exprs{x[0], x[1], random_normal({})}; }); },
     "0:?:? 1:?:? 2:?:? 3:?:? 4:?:? 5:?:?", "0:?:? 1:?:? 2:?:? ! 4:?:? 5:?:?", 6, kShuffled, {kInt, kFloat, kFloat}},
    {"map_random_repeated", [](In in) { return in.skip(2).take(2).map(with_draw).repeat(3); },
     "2:? 3:? 2:? 3:? 2:? 3:?", "2:? ! 2:? ! 2:? !", 6, kIndexable, {kInt, kFloat}},
    {"map_parallel_lambda", [](In in) { return in.map(negated, {kInt}); },
     "0 -1 -2 -3 -4 -5 -6 -7", "0 -1 -2 ! -4 -5 -6 -7", 8, kIndexable},
    {"map_lambda_that_draws",
     [](In in) { return in.take(5).map([](const Element& e) { return Element{e[0], random_uniform({}).tensor()}; }, {kInt, kFloat}); },
     "0:? 1:? 2:? 3:? 4:?", "0:? 1:? 2:? ! 4:?", 5, kIndexable, {kInt, kFloat}},
    {"map_lambda_in_order", [](In in) { return in.map(negated, {kInt}, Calls::kInOrder); },
     "0 -1 -2 -3 -4 -5 -6 -7", "0 -1 -2 ! -4 -5 -6 -7", 8},
    {"map_lambda_in_order_shuffled", [](In in) { return in.map(negated, {kInt}, Calls::kInOrder).shuffle(4); },
     "0 -1 -2 -3 -4 -5 -6 -7", "0 -1 -2 ! -4 -5 -6 -7", 8, kShuffled},

    {"filter", [](In in) { return in.filter([](X x) { return x[0] % 2 == 0; }); }, "0 2 4 6", "0 2 ! 4 6", kUnknown},
    {"filter_all_out", [](In in) { return in.filter([](X x) { return x[0] < 0; }); }, "", "!", kUnknown},
    {"filter_random",
     [](In in) { return in.filter([](X x) { return random_uniform({}) + cast(x[0] % 2, DType::kFloat32) * 2 < 1.5; }); },
     "0 2 4 6", "0 2 ! 4 6", kUnknown},
    {"filter_of_draws", [](In in) { return in.map(with_draw).filter([](X x) { return x[0] > 4; }); },
     "5:? 6:? 7:?", "! 5:? 6:? 7:?", kUnknown, 0, {kInt, kFloat}},
    {"filter_parallel_lambda", [](In in) { return in.filter(is_even, Calls::kParallel); }, "0 2 4 6", "0 2 ! 4 6", kUnknown},
    {"filter_lambda_in_order", [](In in) { return in.filter(is_even, Calls::kInOrder); }, "0 2 4 6", "0 2 ! 4 6", kUnknown},
    {"ignore_errors", [](In in) { return in.ignore_errors(); }, kAll, "0 1 2 4 5 6 7", kUnknown},
    {"ignore_errors_of_unused_work",
     [](In in) { return failing_at(in, 5).map([](X) { return Exprs{1}; }).ignore_errors().batch(4); },
     "[1,1,1,1] [1,1,1]", "[1,1,1,1] [1,1]", kUnknown, 0, {kInts}},

    {"shuffle", [](In in) { return in.shuffle(4); }, kAll, kAllWithError, 8, kShuffled},
    {"shuffle_whole", [](In in) { return in.shuffle(100, 1, false); }, kAll, kAllWithError, 8, kShuffled},
    {"shuffle_of_one", [](In in) { return in.shuffle(1); }, kAll, kAllWithError, 8},
    {"shuffle_across_passes", [](In in) { return in.take(5).repeat(2).shuffle(7); },
     "0 1 2 3 4 0 1 2 3 4", "0 1 2 ! 4 0 1 2 ! 4", 10, kShuffled},
    {"shuffle_of_batches", [](In in) { return in.batch(2, true).repeat(2).shuffle(5); },
     "[0,1] [2,3] [4,5] [6,7] [0,1] [2,3] [4,5] [6,7]", "[0,1] ! [4,5] [6,7] [0,1] ! [4,5] [6,7]", 8, kShuffled, {kPair}},
    {"global_shuffle", [](In in) { return in.global_shuffle(); },
     kAll, kAllWithError, 8, kShuffled | kIndexable | Row::kNeedsIndexable},

    {"repeat", [](In in) { return in.take(4).repeat(2); }, "0 1 2 3 0 1 2 3", "0 1 2 ! 0 1 2 !", 8, kIndexable},
    {"repeat_endless", [](In in) { return in.repeat().skip(6).take(6); }, "6 7 0 1 2 3", "6 7 0 1 2 !", 6, kIndexable, {kInt}, "! 6 7 0 1 2"},
    {"repeat_never", [](In in) { return in.repeat(0); }, "", "", 0, kIndexable},
    {"repeat_of_nothing", [](In in) { return in.skip(8).repeat().take(2).flat_map(short_range); }, "", "", kUnknown, 0, {kInt}, "! !"},
    {"repeat_of_an_empty_range", [](In) { return Dataset::range(0).repeat(); }, "", nullptr, 0, kIndexable},
    {"take", [](In in) { return in.take(5); }, "0 1 2 3 4", "0 1 2 ! 4", 5, kIndexable},
    {"take_too_many", [](In in) { return in.take(50); }, kAll, kAllWithError, 8, kIndexable},
    {"skip", [](In in) { return in.skip(2); }, "2 3 4 5 6 7", "2 ! 4 5 6 7", 6, kIndexable},
    {"skip_past_the_error", [](In in) { return in.skip(5); }, "5 6 7", "5 6 7", 3, kIndexable, {kInt}, "! 5 6 7"},
    {"shard", [](In in) { return in.shard(3, 0); }, "0 3 6", "0 ! 6", 3, kIndexable},

    {"batch", [](In in) { return in.batch(3); }, "[0,1,2] [3,4,5] [6,7]", "[0,1,2] ! [6,7]", 3, kIndexable, {kInts}},
    {"batch_dropping", [](In in) { return in.batch(3, true); },
     "[0,1,2] [3,4,5]", "[0,1,2] !", 2, kIndexable, {{DType::kInt64, {3}}}},
    {"batch_of_batches", [](In in) { return in.batch(2).map(twice).batch(2); },
     "[[0,2],[4,6]] [[8,10],[12,14]]", "! [[8,10],[12,14]]", 2, kIndexable, {{DType::kInt64, Shape::unknown(2)}}},
    {"batch_of_draws", [](In in) { return in.map(with_draw).batch(3); },
     "[0,1,2]:[?,?,?] [3,4,5]:[?,?,?] [6,7]:[?,?]", "[0,1,2]:[?,?,?] ! [6,7]:[?,?]", 3, kIndexable,
     {kInts, {DType::kFloat32, {Shape::kUnknown}}}},
    {"unbatch", [](In in) { return in.batch(3).unbatch(); }, kAll, "0 1 2 ! 6 7", kUnknown},
    {"unbatch_shuffled", [](In in) { return in.batch(2, true).unbatch().shuffle(5); }, kAll, "0 1 ! 4 5 6 7", 8, kShuffled},

    {"zip", [](In in) { return Dataset::zip({in, in.skip(2).map(twice)}); },
     "0:4 1:6 2:8 3:10 4:12 5:14", "0:4 ! 2:8 ! 4:12 5:14", 6, kIndexable, {kInt, kInt}},
    {"zip_of_one_random_stage",
     [](In in) { const Dataset drawn = in.take(4).map(with_draw); return Dataset::zip({drawn, drawn}); },
     "0:?:0:? 1:?:1:? 2:?:2:? 3:?:3:?", "0:?:0:? 1:?:1:? 2:?:2:? !", 4, kIndexable, {kInt, kFloat, kInt, kFloat}},
    {"concatenate", [](In in) { return in.skip(6).concatenate(Dataset::range(0)).concatenate(in.take(5)); },
     "6 7 0 1 2 3 4", "6 7 0 1 2 ! 4", 7, kIndexable, {kInt}, "! 6 7 0 1 2 ! 4"},
    {"enumerate", [](In in) { return in.take(5).enumerate(10); },
     "10:0 11:1 12:2 13:3 14:4", "10:0 11:1 12:2 ! 14:4", 5, kIndexable, {kInt, kInt}},

    {"flat_map", [](In in) { return in.take(5).flat_map(short_range); },
     "0 10 11 20 21 22 30 40 41", "0 10 11 20 21 22 ! 40 41", kUnknown},
    {"flat_map_of_slices", [](In in) { return in.batch(3).flat_map([](X x) { return Dataset::from_tensor_slices(x); }); },
     kAll, "0 1 2 ! 6 7", kUnknown},
    {"flat_map_with_captures",
     [](In in) { return in.take(5).flat_map([](X x) {
       return Dataset::range(4).filter([&](X y) { return y[0] < x[0]; }).map([&](X y) { return Exprs{x[0] * 10 + y[0]}; }); }); },
     "10 20 21 30 31 32 40 41 42 43", "10 20 21 ! 40 41 42 43", kUnknown},
    {"flat_map_with_symbolic_counts",
     [](In in) { return in.take(5).flat_map([](X x) { return Dataset::counter().skip(x[0]).take(x[0] % 3).repeat(x[0] % 2 + 1); }); },
     "1 1 2 3 4", "1 1 2 3 ! 4", kUnknown},
    {"flat_map_with_symbolic_sizes", [](In in) { return in.skip(1).take(4).flat_map(sized_by); },
     "[0,2] [0] [1] [2] [0,2] [0] [1] [2]", "[0,2] [0] [1] [2] ! [0] [1] [2]", kUnknown, 0, {kInts}},
    {"flat_map_nested",
     [](In in) { return in.take(5).flat_map([](X x) {
       return Dataset::range(x[0] % 3).flat_map([&](X y) { return Dataset::from_tensors({x[0], y[0]}).repeat(y[0] + 1); }); }); },
     "1:0 2:0 2:1 2:1 4:0", "1:0 2:0 2:1 2:1 ! 4:0", kUnknown, 0, {kInt, kInt}},
    {"flat_map_of_draws", [](In in) { return in.take(4).flat_map([](X x) { return Dataset::range(x[0] * 0 + 2).map(with_draw); }); },
     "0:? 1:? 0:? 1:? 0:? 1:? 0:? 1:?", "0:? 1:? 0:? 1:? 0:? 1:? !", kUnknown, 0, {kInt, kFloat}},
    {"flat_map_of_generators", [](In in) { return in.take(4).flat_map([](X x) { return generate(2).take(x[0] + 2); }).shuffle(5); },
     "0 1 0 1 0 1 0 1", "0 1 0 1 0 1 !", kUnknown, kShuffled},
    {"flat_map_shuffled",
     [](In in) { return in.take(5).flat_map([](X x) { return Dataset::from_tensors(x).map(twice).repeat(2); }).shuffle(6); },
     "0 0 2 2 4 4 6 6 8 8", "0 0 2 2 4 4 ! 8 8", kUnknown, kShuffled},
    {"interleave", [](In in) { return in.take(5).interleave(short_range, 2); },
     "0 10 11 20 21 30 22 40 41", "0 10 11 20 21 ! 40 22 41", kUnknown},
    {"interleave_in_parallel", [](In in) { return in.take(5).interleave(short_range, 2, 1, 2); },
     "0 10 11 20 21 30 22 40 41", "0 10 11 20 21 ! 40 22 41", kUnknown},
    {"interleave_of_generators_in_parallel",
     [](In in) { return in.take(4).interleave([](X x) { return generate(3).take(x[0] + 1); }, 3, 2, kAutotune); },
     "0 0 1 0 1 0 1 2 2", "0 0 1 0 1 ! 2", kUnknown},
    {"interleave_in_blocks", [](In in) { return in.take(5).interleave(short_range, kAutotune, 2); },
     "0 10 11 20 21 30 40 41 22", "0 10 11 20 21 ! 40 41 22", kUnknown},

    {"prefetch", [](In in) { return in.prefetch(3); }, kAll, kAllWithError, 8, kIndexable},
    {"prefetch_inside", [](In in) { return in.map(negated, {kInt}, Calls::kInOrder).prefetch().batch(4); },
     "[0,-1,-2,-3] [-4,-5,-6,-7]", "! [-4,-5,-6,-7]", 2, 0, {kInts}},
    // The kinds of input make this each kind of cache in turn.
    {"cache", [](In in) { return in.cache(); }, kAll, kAllWithError, 8, kIndexable},
    {"cache_repeated", [](In in) { return in.take(5).cache().repeat(2); },
     "0 1 2 3 4 0 1 2 3 4", "0 1 2 ! 4 0 1 2 ! 4", 10, kIndexable},
    {"cache_shuffled", [](In in) { return in.cache().map(twice).shuffle(4); },
     "0 2 4 6 8 10 12 14", "0 2 4 ! 8 10 12 14", 8, kShuffled},
    {"cache_of_draws", [](In in) { return in.take(5).map(with_draw).cache(); },
     "0:? 1:? 2:? 3:? 4:?", "0:? 1:? 2:? ! 4:?", 5, kIndexable, {kInt, kFloat}},
    {"cache_used_twice", [](In in) { const Dataset cached = in.cache(); return Dataset::zip({cached, cached.skip(4)}); },
     "0:4 1:5 2:6 3:7", "0:4 1:5 2:6 !", 4, kIndexable, {kInt, kInt}, "! 1:4 2:5 ! 4:7"},
    {"cache_inside_flat_map", [](In in) { return in.skip(3).take(2).flat_map([](X x) { return short_range(x).cache().repeat(2); }); },
     "30 30 40 41 40 41", "! 40 41 40 41", kUnknown},
  };
  // clang-format on
}

const bool kCoreRowsRegistered = register_rows(core_rows);

}  // namespace

}  // namespace feedline::test

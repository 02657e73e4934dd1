#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>

#include "bench/notation.hpp"
#include "bench/options.hpp"
#include "bench/workloads/workload.hpp"
#include "sheaf.h"

namespace bench {
namespace {

struct SuiteCommand {
  const char* name;
  Operation (*operation)();
  const char* summary;
  const char* words;
};

constexpr SuiteCommand kSuiteCommands[] = {
    {"fft", fft_operation, "Fourier transforms",
     "Words: c2c inverse r2c c2r; f32 f64 f16 bf16; inplace; scale; from=EXTENTS; inner=N.\n"
     "Example: 256,64x64:c2c,r2c:f32:memory"},
    {"matrix", matrix_operation, "Transposition, copy and add",
     "Words: transpose adjoint copy add addt; f32 f64 c32 c64; inplace; scale.\n"
     "Example: 8x8,12x20:transpose,addt:f64"},
    {"cholesky", cholesky_operation, "Cholesky factorization and solves",
     "Words: both factor solve; f32 f64 c32 c64; nrhs=N or nrhs=n; lower upper.\n"
     "Example: 4,8,16:both:nrhs=1,nrhs=n:f64"},
    {"dct", dct_operation, "Cosine and sine transforms",
     "Words: dct2 dct3 dct4 dct1 dst2 dst3 dst4 dst1; f32 f64; inplace; inner=N.\n"
     "Example: 64,32x32:dct2,dct3:f32"},
    {"convolution", convolution_operation, "Convolution with one prepared kernel",
     "Words: circular full same valid; f32 f64 c32 c64; kernel=EXTENTS.\n"
     "Example: 1048576:kernel=513:same:f32:memory"},
    {"stft", stft_operation, "The short-time FFT and its inverse; the extent is the window's",
     "Words: forward power inverse; f32 f64; hop=N; fft=N; signals=N.\n"
     "Example: 400:hop=160:fft=512:power:f32:memory"},
    {"factor", factor_operation, "Triangular solve, inverse, log-determinant and quadratic form",
     "Words: trsm inverse logdet density; f32 f64 c32 c64; nrhs=N or nrhs=n; factored; adjoint; interleaved.\n"
     "Example: 4,8,16:trsm,density:nrhs=4:f64"},
    {"product", product_operation, "Small matrix products",
     "Extents: N, or rows x columns x depth. Words: nn nt tn tt gram; f32 f64 c32 c64; add; interleaved.\n"
     "Example: 8,6x12x12:nn,gram:f64"},
    {"jobs", jobs_operation, "Whole jobs, beside the stacks that a user would assemble otherwise",
     "A job's case begins with its name instead of extents; --list shows them. The word small shrinks it to a trial."},
};

void add_device_options(CLI::App& command, DeviceOptions& options) {
  command.add_option("-d,--device,--backend", options.device, "cpu, cuda or cuda:N")->capture_default_str();
  command.add_option("-n,--threads", options.threads, "CPU threads of every library; 0 is all")
      ->check(CLI::Range(0, 4096))
      ->capture_default_str();
  command.add_option("--isa", options.isa, "Sheaf's instruction set, such as avx2; by default the best");
  command.add_option("--implementation", options.implementations, "Let Sheaf use only these, separated by commas");
}

void add_suite_command(CLI::App& app, const SuiteCommand& suite, SuiteOptions& options) {
  CLI::App& command = *app.add_subcommand(suite.name, suite.summary);
  const auto add_list = [&](const char* flag, Names& names, const char* help) {
    return command.add_option(flag, names, help)->delimiter(',')->allow_extra_args(false);
  };
  command.add_option("cases", options.patterns, "Cases to run instead of the suite");
  command.add_flag("-q,--quick", options.quick, "A part of the suite, with less time for each case");
  command.add_option("--random", options.random, "Draw this many cases instead of the suite")
      ->check(CLI::Range(1, 100000));
  command.add_option("--seed", options.seed, "For --random")->capture_default_str();
  add_list("--type", options.types, "Only these types")->check(CLI::IsMember(type_names()));
  add_list("--target", options.targets, "Only the cases of these targets; --list shows them");
  add_list("--with", options.words, "Only the cases that have all these words");
  add_list("--peers", options.peers, "Only these peers, such as mkl or fftw:measure, or none");
  add_device_options(command, options.device);
  command.add_flag("--aligned", options.device.aligned, "Take arrays from sheaf_malloc, and not from malloc");
  command.add_option("--seconds", options.seconds, "Time for each case; 0.2, or 0.06 with --quick")
      ->check(CLI::Range(1e-6, 3600.0));
  command.add_option("--wisdom", options.wisdom, "A file that keeps the FFTW peer's plans between runs");
  command.add_option("-o,--csv", options.csv, "Also write the results to this file");
  command.add_flag("--describe", options.describe, "Print Sheaf's plan under each case");
  command.add_flag("--ways", options.ways, "Time every way that takes a case beside the planner's choice, and no peer");
  command.add_flag("--list", options.list, "Print the cases and their targets, and run nothing");
  command.footer(std::string("A case is extents and words, joined by colons; commas list alternatives.\n") +
                 suite.words + "\nSize of the batch: cache (256 KiB, the default), memory (64 MiB) or batch=N.");
}

void add_threads_command(CLI::App& app, SuiteOptions& options) {
  CLI::App& command = *app.add_subcommand("threads", "The default threads against one, on idle and on crowded cores");
  command.add_option("situations", options.patterns, "Situations to run instead of all");
  command.add_option("--seconds", options.seconds, "Time for each situation; 1.5")->check(CLI::Range(1e-6, 3600.0));
  command.add_flag("--list", options.list, "Print the situations, and run nothing");
}

void add_gearshifft_command(CLI::App& app, GearshifftOptions& options) {
  CLI::App& command = *app.add_subcommand("gearshifft", "gearshifft's round trips, with its flags and file formats");
  command.add_option("-e,--extent", options.extents, "Shapes, such as 1024 or 32x32");
  command.add_option("-f,--file", options.files, "Files with one shape a line");
  command.add_option("-o,--output", options.output, "The result file")->capture_default_str();
  command.add_option("-t,--add-tag", options.tag, "A tag for the result file's header");
  add_device_options(command, options.device);
  command.add_option("-r,--run-benchmarks", options.filters,
                     "library/precision/extent/variant with wildcards, such as '*/float/*/Inplace_Real'; the libraries "
                     "are Sheaf (the default), Fftw and CuFFT");
  command.add_option("--rigor", options.rigor, "FFTW's planning")
      ->check(CLI::IsMember(Names{"measure", "estimate"}))
      ->capture_default_str();
  command.add_flag("-l,--list-devices", options.list_devices, "Print the devices, and run nothing");
  command.add_flag("-b,--list-benchmarks", options.list_benchmarks, "Print the benchmarks, and run nothing");
}

int run(int argc, char** argv) {
  CLI::App app("Times Sheaf beside the other libraries on this machine, and checks every result.", "sheaf-bench");
  app.set_version_flag("--version", sheaf_version());
  app.require_subcommand(1);
  SuiteOptions suite;
  GearshifftOptions gearshifft;
  for (const SuiteCommand& command : kSuiteCommands) add_suite_command(app, command, suite);
  add_threads_command(app, suite);
  add_gearshifft_command(app, gearshifft);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const std::string command = app.get_subcommands().front()->get_name();
  if (command == "threads") return run_threads(suite);
  if (command == "gearshifft") return run_gearshifft(gearshifft);
  return run_suite(command, std::ranges::find(kSuiteCommands, command, &SuiteCommand::name)->operation(), suite);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "sheaf-bench: %s\n", error.what());
    return 2;
  }
}

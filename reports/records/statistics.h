#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "reports/records/report.h"

namespace collbench {

/// Interpolates between neighbours. `sorted` must not be empty.
double quantile(std::span<const double> sorted, double share);

/// `values` must not be empty.
double median_of(std::vector<double> values);

/// `single_calls` says that no sample is the mean of a batch, so that they have a tail: a p90 from
/// 10 samples on, and a p99 from 100.
Times summarise(std::vector<double> samples, bool single_calls);

/// Half the width of the median's 95% confidence interval, as a share of the median. It assumes
/// nothing of the distribution.
double median_uncertainty(std::vector<double> samples);

/// The whole text as a finite number, as a label may be.
std::optional<double> number_of(std::string_view text);

/// As nccl-tests has it: from the mean time of every rank, whatever its group.
Figures overall_figures(const Result& result);
/// Over the cases that were measured or are of size 0, as nccl-tests' footer has it.
double mean_busbw(const Report& report);

}  // namespace collbench

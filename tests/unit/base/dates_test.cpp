#include "base/dates.h"

#include <gmock/gmock.h>

#include "base/errors.h"

namespace collbench {
namespace {

TEST(Dates, ReadsOneMomentInManySpellings) {
  for (const char* const text : {"2026-03-25T13:30:00Z",
                                 "2026-03-25t13:30:00.123456z",
                                 " 2026-03-25 13:30 ",
                                 "2026-03-25T14:30:00+01:00",
                                 "2026-03-25T08:30:00-05",
                                 "2026-03-25T08:30-05:00",
                                 "2026-03-25 19:00:00 +0530",
                                 "2026-03-26T02:30:00+13:00",
                                 "20260325T133000Z",
                                 "20260325133000",
                                 "20260325-133000",
                                 "2026-03-25_13-30-00",
                                 "2026/3/25 13:30:00,5",
                                 "Wed Mar 25 13:30:00 2026",
                                 "Wed Mar 25 06:30:00 PDT 2026",
                                 "Wed Mar 25 05:30:00 -08 2026",
                                 "Wed Mar 25 06:30:00 2026 -0700",
                                 "Wed, 25 Mar 2026 13:30:00 GMT",
                                 "Wed 25 Mar 2026 02:30:00 PM CET",
                                 "March 25th, 2026 at 1:30 pm",
                                 "25-Mar-2026 13:30",
                                 "25/Mar/2026:13:30:00 +0000",
                                 "25.03.2026 13:30",
                                 "3/25/2026 1:30:00 PM",
                                 "2026-03-25 21:30:00 +0800 CST",
                                 "2026-03-25 15:30 UTC+2",
                                 "@1774445400"})
    EXPECT_EQ(iso_date(parse_date(text, "it")), "2026-03-25T13:30:00Z") << text;
  EXPECT_EQ(iso_date(parse_date("04/04/2026 12 am", "it")), "2026-04-04T00:00:00Z");
  EXPECT_EQ(iso_date(parse_date("29 February 2024", "it")), "2024-02-29T00:00:00Z");
}

TEST(Dates, RefusesAnAmbiguousOneWithTheCause) {
  const auto refuses = [](const char* text, const char* cause) {
    EXPECT_THAT([&] { parse_date(text, "--since"); },
                testing::ThrowsMessage<UsageError>(testing::HasSubstr(cause)));
  };
  refuses("03/04/2026", "other way round");
  refuses("03.04.2026 10:00", "other way round");
  refuses("25/03/26", "four digits");
  refuses("Wed Mar 25 06:30:00 IST 2026", "time zone");
  refuses("2026-02-29", "not a day");
  refuses("2026-03-25 24:01", "time of day");
}

TEST(Dates, FindsNoneInOtherText) {
  for (const char* const text :
       {"", "@", "yesterday", "2026", "2026-03", "March 2026", "16777216", "1073741824", "2.18.3",
        "8 2 2048", "2026-03-25 7", "2026-03-25 10:00 job began", "2026-03-25T10:00+25:00",
        "2026-03-25 10:00 11:00", "2026-03-25 13:00 PM"})
    EXPECT_EQ(find_date(text), std::nullopt) << text;
}

}  // namespace
}  // namespace collbench

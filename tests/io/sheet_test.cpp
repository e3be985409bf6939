#include "io/formats/sheet.hpp"

#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class Sheets : public InFolder {
 protected:
  [[nodiscard]] std::string rows_in(const std::string& text) const {
    std::string listed;
    const std::string error = error_of([&] {
      const io::Sheet sheet(write("sheet", text), {"sample"}, {"fastq_1"});
      for (const io::Sheet::Row& row : sheet.rows()) listed += row["sample"] + '=' + row["fastq_1"] + '|';
    });
    return error == "no error" ? listed : error;
  }
};

TEST_F(Sheets, AreTheSameHoweverTheyAreSaved) {
  for (const char* text :
       {"sample\tfastq_1\na b\tx\nc\t\n", "sample,fastq1\na b,x\nc",
        "\xef\xbb\xbfSample;FASTQ 1\r\n\"a b\";\"x\"\r\n;\r\nc;\r\n",
        "Run 7, sample list\n\n,fastq_1,notes, sample ,\n, x ,\"two\nlines, here\",a b\xc2\xa0,\n,,,c,\n",
        "sep=;\n#sample;fastq-1\n# a comment\na b;x\nc;;;\n", "\tsample\tfastq_1\n0\ta b\tx\n1\tc\n"}) {
    EXPECT_EQ(rows_in(text), "a b=x|c=|") << text;
  }
  EXPECT_EQ(rows_in("sample,fastq_1\n\"a, \"\"b\"\"\",x\n"), "a, \"b\"=x|");
}

TEST_F(Sheets, SayWhatIsWrongAndWhere) {
  EXPECT_THAT(rows_in("name,fastq_1\na,x\n"), HasSubstr("expected a header with the columns sample"));
  EXPECT_THAT(rows_in(""), HasSubstr("expected a header"));
  EXPECT_THAT(rows_in("sample,fastq_1\n,\n"), HasSubstr("no rows"));
  EXPECT_THAT(rows_in("sample,Sample\na,b\n"), HasSubstr("line 1: two columns are named 'sample'"));
  EXPECT_THAT(rows_in("sample,fastq_1\na,x\na,b,x\n"), HasSubstr("line 3: it has more cells"));
  EXPECT_THAT(rows_in("sample,fastq_1\n\"a,x\nb,y\n"), HasSubstr("line 2: a quote is never closed"));
  EXPECT_THAT(rows_in(std::string("\xff\xfes\0a\0m\0p\0l\0e\0", 14)), HasSubstr("UTF-8"));
}

TEST_F(Sheets, FindFilesFromTheirOwnFolder) {
  write("reads.fa", "");
  const io::Sheet sheet(write("sheet", "file\nreads.fa\nabsent.fa\nNA\n"), {"file"}, {});
  EXPECT_EQ(sheet.file(sheet.rows()[0], "file"), path("reads.fa"));
  EXPECT_EQ(sheet.file(sheet.rows()[2], "file"), "");
  EXPECT_THAT(error_of([&] { return sheet.file(sheet.rows()[1], "file"); }), HasSubstr("line 3: there is no file"));
}

}  // namespace
}  // namespace dnamamba::test

#include "tools/cli/input/event_file.hpp"
#include "tests/input/pipe.hpp"
#include "tests/input/reading.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace wipecast::cli::test {
namespace {

/// A directory of its own, which is also TMPDIR while it lives.
class InputDirectory {
public:
    InputDirectory() {
        REQUIRE(::mkdtemp(path_.data()) != nullptr);
        set_tmpdir(path_);
    }
    InputDirectory(const InputDirectory&) = delete;
    InputDirectory& operator=(const InputDirectory&) = delete;
    InputDirectory(InputDirectory&&) = delete;
    InputDirectory& operator=(InputDirectory&&) = delete;
    ~InputDirectory() {
        set_tmpdir(parent_);
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    static void set_tmpdir(const std::string& path) { ::setenv("TMPDIR", path.c_str(), 1); }

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::string file() const { return path_ + "/events.json"; }
    void write(const std::string& content) const { std::ofstream(file(), std::ios::binary) << content; }

private:
    std::string parent_ = std::filesystem::temp_directory_path();
    std::string path_ = parent_ + "/wipecast-input-XXXXXX";
};

std::string events_of(EventFile& file) {
    std::string transcript;
    file.read(append_to(transcript));
    return transcript;
}

/// Enough to fill several of the spool's blocks.
std::string many_rows() {
    std::string rows;
    for (int row = 0; row < 10'000; ++row) rows += "cube,create," + std::string(row % 200, 'k') + "\n";
    return rows;
}

}  // namespace

TEST_CASE("a file gives the events that were checked, whatever becomes of it, and leaves nothing behind") {
    const InputDirectory directory;
    const std::string rows = many_rows() + "user,drop,007\n";
    directory.write(rows);
    EventFile file(directory.file());
    CHECK(file.count() == 10'001);

    directory.write("cube,upsert,unchecked\n");
    const std::string expected = transcript_of(memory_source(rows));
    CHECK(events_of(file) == expected);
    std::filesystem::remove(directory.file());
    CHECK(events_of(file) == expected);
    CHECK(std::filesystem::is_empty(directory.path()));
}

TEST_CASE("a bad last row fails the whole file, naming it") {
    const InputDirectory directory;
    directory.write(many_rows() + "cube,upsert,x\n");
    const std::string error = directory.file() + ": line 10001: unknown action \"upsert\"; use create, update or drop";
    CHECK_THROWS_WITH_AS(EventFile(directory.file()), error.c_str(), InvalidInput);
}

TEST_CASE("a path that is a pipe is checked whole, like a file") {
    Pipe pipe;
    const std::string path = "/dev/fd/" + std::to_string(pipe.reading_end());
    pipe.write("a,drop,1\nb,update,2\n");
    SUBCASE("good") {
        pipe.finish();
        EventFile file(path);
        CHECK(file.count() == 2);
        CHECK(events_of(file) == "<a/drop/1><b/update/2>");
    }
    SUBCASE("bad") {
        pipe.write("c,upsert,3\n");
        pipe.finish();
        CHECK_THROWS_WITH_AS(EventFile{path}, doctest::Contains("line 3: unknown action"), InvalidInput);
    }
}

TEST_CASE("a path that cannot be read is reported with the cause") {
    const InputDirectory directory;
    CHECK_THROWS_WITH_AS(EventFile(directory.file()), doctest::Contains("events.json: cannot be opened: No such file"),
                         InvalidInput);
    CHECK_THROWS_WITH_AS(EventFile(directory.path()), doctest::Contains("cannot be read: Is a directory"),
                         InvalidInput);
}

TEST_CASE("a file's error keeps the code of its cause") {
    const InputDirectory directory;
    const auto open = [&] { const EventFile file(directory.file()); };
    CHECK(code_of(open) == Code::not_found);
    directory.write("a,upsert,k\n");
    CHECK(code_of(open) == Code::invalid_input);
    const std::string endless(std::size_t{2} << 20, 'k');
    for (const std::string& text :
         {"a,drop," + std::string(8193, 'k'), std::string(256, 'e') + ",drop,k", endless, "{\"key\":\"" + endless,
          "a,drop,\"" + std::string(1'000'000, 'k') + "\n" + std::string(100'000, 'k')}) {
        directory.write(text);
        CHECK(code_of(open) == Code::over_limit);
    }
}

TEST_CASE("only a long file needs a temporary directory, and says so if there is none") {
    const InputDirectory directory;
    InputDirectory::set_tmpdir(directory.path() + "/missing");
    directory.write("a,drop,1\n");
    CHECK(EventFile(directory.file()).count() == 1);
    directory.write(many_rows());
    CHECK_THROWS_WITH_AS(EventFile(directory.file()),
                         doctest::Contains("/missing: No such file or directory; set TMPDIR"), Unavailable);
}

}  // namespace wipecast::cli::test

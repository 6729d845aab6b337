/* A heap dump. Written again and read back, it must be the same graph. */
#include "formats/gcdump/gcdump.h"

#include "base/file.h"
#include "support/commands.h"

static struct error *read_dump(struct cursor bytes, struct heap_graph *graph)
{
    CLEANUP(input_deinit) struct input input = {0};

    must(stream_from_memory(bytes.at, cursor_left(&bytes), &input.stream));
    return gcdump_read(&input, NULL, graph);
}

static bool write_dump(const struct heap_graph *graph, struct buffer *bytes)
{
    CLEANUP(close_fd) int fd = file_of(cursor_over(NULL, 0));
    CLEANUP(outfile_deinit) struct outfile file = {0};

    require(dup2(fd, STDOUT_FILENO) == STDOUT_FILENO);
    must(outfile_init(&file, "-"));
    if (!succeeds(gcdump_write(graph, NULL, &file)))
        return false;
    must(outfile_publish(&file));
    read_back(fd, bytes);
    return true;
}

static void require_same_object(const struct heap_graph *a, const struct heap_graph *b, uint32_t i)
{
    struct heap_references of_a = heap_object_references(a, i);
    struct heap_references of_b = heap_object_references(b, i);

    require(heap_object_size(a, i) == heap_object_size(b, i));
    require(heap_object_address(a, i) == heap_object_address(b, i));
    require(of_a.count == of_b.count);
    for (size_t j = 0; j < of_a.count; j++)
        require(of_a.objects[j] == of_b.objects[j] && of_a.objects[j] < heap_object_count(a));
}

static void check_round_trip(const struct heap_graph *graph)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    CLEANUP(heap_graph_deinit) struct heap_graph copy = {0};

    if (!write_dump(graph, &bytes))
        return;
    must(read_dump(cursor_over(bytes.data, bytes.size), &copy));
    require(heap_object_count(&copy) == heap_object_count(graph));
    require(copy.bytes == graph->bytes && copy.roots.count == graph->roots.count);
    for (uint32_t i = 0; i < heap_object_count(graph); i++)
        require_same_object(graph, &copy, i);
}

void fuzz(struct cursor input)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};

    if (!succeeds(read_dump(input, &graph)))
        return;
    check_round_trip(&graph);

    CLEANUP(close_fd) int fd = file_of(input);
    run_heap_commands(descriptor_path(fd).text, input);
}

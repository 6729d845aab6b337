#include "channel.h"

#include <string.h>

/* The DAC reads a few bytes at a time, and mostly near what it has read before. */
enum {
    CACHED_PAGES = 4093,
    PAGES_FETCHED = 8
};

struct page {
    uint64_t address;
    bool is_present;
};

static struct page pages[CACHED_PAGES];
static uint8_t page_bytes[CACHED_PAGES][PAGE];
static uint8_t records[DAC_LONGEST_MESSAGE];
static size_t records_size;

static void receive(void *into, size_t size)
{
    for (ssize_t count; size > 0; size -= count, into = (char *)into + count) {
        if ((count = read(STDIN_FILENO, into, size)) <= 0)
            _exit(EXIT_SUCCESS);
    }
}

static void transmit(const void *bytes, size_t size)
{
    for (ssize_t count; size > 0; size -= count, bytes = (const char *)bytes + count) {
        if ((count = write(STDIN_FILENO, bytes, size)) <= 0)
            _exit(EXIT_SUCCESS);
    }
}

static void send_message(enum dac_message_kind kind, size_t size, uint64_t argument)
{
    transmit(&(struct dac_message){kind, (uint32_t)size, argument}, sizeof(struct dac_message));
}

struct dac_question channel_next_question(void)
{
    struct dac_question question;

    receive(&question, sizeof(question));
    return question;
}

static void flush_records(void)
{
    send_message(DAC_SENDS_RECORDS, records_size, 0);
    transmit(records, TAKE_AND_RESET(records_size, 0));
}

void channel_end_answer(hresult result)
{
    flush_records();
    send_message(DAC_HAS_ANSWERED, 0, result);
}

void send_record(struct dac_record record, const char16_t *text)
{
    while (text && record.text_units < DAC_LONGEST_TEXT && text[record.text_units])
        record.text_units++;

    size_t text_size = record.text_units * sizeof(*text);
    if (sizeof(record) + text_size > sizeof(records) - records_size)
        flush_records();
    memcpy(records + records_size, &record, sizeof(record));
    if (text)
        memcpy(records + records_size + sizeof(record), text, text_size);
    records_size += sizeof(record) + text_size;
}

static size_t place_of(uint64_t address)
{
    return address / PAGE % CACHED_PAGES;
}

static void fetch_pages(uint64_t address)
{
    size_t place = place_of(address);
    size_t count = 1;
    uint64_t size;

    while (count < PAGES_FETCHED && place + count < CACHED_PAGES &&
           pages[place + count].address != address + count * PAGE)
        count++;
    send_message(DAC_WANTS_MEMORY, count * PAGE, address);
    receive(&size, sizeof(size));
    receive(page_bytes[place], size);
    for (size_t i = 0; i < count && i <= size / PAGE; i++)
        pages[place + i] = (struct page){address + i * PAGE, i < size / PAGE};
}

size_t read_memory(uint64_t address, void *into, size_t size)
{
    size_t done = 0;

    while (done < size) {
        size_t offset = (address + done) % PAGE;
        size_t count = MIN(size - done, PAGE - offset);
        uint64_t start = address + done - offset;
        size_t place = place_of(start);

        if (pages[place].address != start)
            fetch_pages(start);
        if (!pages[place].is_present)
            break;
        memcpy((char *)into + done, page_bytes[place] + offset, count);
        done += count;
    }
    return done;
}

uint64_t read_word(uint64_t address)
{
    uint64_t word;

    return read_memory(address, &word, sizeof(word)) == sizeof(word) ? word : 0;
}

uint32_t read_u32(uint64_t address)
{
    uint32_t number;

    return read_memory(address, &number, sizeof(number)) == sizeof(number) ? number : 0;
}

void read_registers(uint32_t tid, uint64_t registers[DAC_REGISTERS])
{
    send_message(DAC_WANTS_REGISTERS, 0, tid);
    receive(registers, DAC_REGISTERS * sizeof(*registers));
}

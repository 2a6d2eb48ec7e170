#include "proc/traffic/fabric.h"

#include "proc/base/text.h"

/* The PortCounters of the InfiniBand standard count words of four bytes. */
enum { WORD_BYTES = 4, PORT_ACTIVE = 4 };

struct counter_files {
    const char *received, *sent;
    unsigned unit_bytes;
    bool may_be_narrow; /* 32 bits on some cards, which stop at the top and do not wrap */
};

/* The first that a port has is used. */
static const struct counter_files port_files[] = {
    {"counters_ext/port_rcv_data_64", "counters_ext/port_xmit_data_64", WORD_BYTES},
    {"counters/port_rcv_data", "counters/port_xmit_data", WORD_BYTES, true},
    {"hw_counters/rx_bytes", "hw_counters/tx_bytes", 1},
};
/* Each holds COUNT@TIME. */
static const struct counter_files slingshot_files = {"device/telemetry/hni_sts_rx_ok_octets",
                                                     "device/telemetry/hni_sts_tx_ok_octets", 1};

bool fabric_exists(void)
{
    AUTO_FOLDER struct procfs folder;
    folder_open(&folder, FABRIC_FOLDER);
    return folder_has(&folder, "infiniband") || folder_has(&folder, "cxi");
}

static bool read_count(struct procfs *folder, const char *port, const char *name, uint64_t *out)
{
    AUTO_FREE char *path = text_format("%s/%s", port, name);
    return procfs_read(folder, MACHINE_FILES, path, NULL) == 0 &&
           parse_counts(buffer_text(&folder->text), out, 1);
}

static bool read_port(struct procfs *folder, const char *port, const char *name,
                      const struct counter_files *files, meter_list *out)
{
    uint64_t received, sent;
    if (!read_count(folder, port, files->received, &received) ||
        !read_count(folder, port, files->sent, &sent))
        return false;
    /* One that fails for a moment must not be compared with the next kind of counter. */
    AUTO_FREE char *key = text_format("%s/%s", port, files->received);
    struct meter *meter = meters_add(out, key, name);
    meter->counts[METER_IN] = received * files->unit_bytes;
    meter->counts[METER_OUT] = sent * files->unit_bytes;
    meter->is_stuck = files->may_be_narrow && (received == UINT32_MAX || sent == UINT32_MAX);
    return true;
}

static void read_card(struct procfs *folder, const char *card, meter_list *out)
{
    AUTO_TEXTS text_array numbers = {0};
    AUTO_FREE char *ports = text_format("infiniband/%s/ports", card);
    folder_list(folder, ports, &numbers);
    array_each (number, &numbers) {
        AUTO_FREE char *port = text_format("%s/%s", ports, *number);
        AUTO_FREE char *name = text_format("%s:%s", card, *number);
        uint64_t state;
        if (read_count(folder, port, "state", &state) && state < PORT_ACTIVE)
            continue;
        for (size_t i = 0; i < COUNT_OF(port_files); i++)
            if (read_port(folder, port, name, &port_files[i], out))
                break;
    }
}

void fabric_read(struct procfs *folder, meter_list *out)
{
    AUTO_TEXTS text_array cards = {0}, slingshot_cards = {0};
    folder_list(folder, "infiniband", &cards);
    array_each (card, &cards)
        read_card(folder, *card, out);
    folder_list(folder, "cxi", &slingshot_cards);
    array_each (card, &slingshot_cards) {
        AUTO_FREE char *port = text_format("cxi/%s", *card);
        read_port(folder, port, *card, &slingshot_files, out);
    }
}

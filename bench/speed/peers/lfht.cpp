/* liburcu's lock-free hash table, on the memb flavor. It is sized at the start, so that it never
 * resizes or counts. Nodes come from the C library's allocator and go back through call_rcu. */
#include "common/random.h"
#include "loops.hpp"
#include "openers.hpp"

#include <urcu/urcu-memb.h>

#include <urcu/rculfhash.h>

#include <cstddef>

namespace {

struct Node {
    cds_lfht_node link; /* first, so that it converts to the node */
    Handle key;
    Entity entity;
    rcu_head grave;
};

Node *node_of(cds_lfht_node *link) {
    return reinterpret_cast<Node *>(link);
}

int has_key(cds_lfht_node *link, const void *key) {
    return node_of(link)->key == *static_cast<const Handle *>(key);
}

void free_node(rcu_head *grave) {
    delete reinterpret_cast<Node *>(reinterpret_cast<char *>(grave) - offsetof(Node, grave));
}

/** `use` may free the node. */
template <class Use>
void each_node(cds_lfht *table, Use use) {
    cds_lfht_iter iter;
    cds_lfht_first(table, &iter);
    while (cds_lfht_node *link = cds_lfht_iter_get_node(&iter)) {
        cds_lfht_next(table, &iter);
        use(node_of(link));
    }
}

class Table {
public:
    struct Access : BareAccess {
        cds_lfht *table;
        Handle next_key;

        static void enter(bool) { urcu_memb_read_lock(); }
        static void leave() { urcu_memb_read_unlock(); }

        Node *find(Handle key) const {
            cds_lfht_iter iter;
            cds_lfht_lookup(table, random_mix(key), has_key, &key, &iter);
            return node_of(cds_lfht_iter_get_node(&iter));
        }

        template <class Use>
        void visit(Handle handle, Use use) const {
            if (Node *node = find(handle)) {
                use(node->entity);
            }
        }

        template <class Use>
        void each(uint32_t, uint32_t, Use use) const {
            each_node(table, [&](Node *node) { use(node->entity); });
        }

        Handle spawn(const Entity &entity) {
            Node *node = new Node{{}, next_key, entity, {}};
            cds_lfht_add(table, random_mix(next_key), &node->link);
            return next_key++;
        }

        bool kill(Handle handle) const {
            Node *node = find(handle);
            if (!node || cds_lfht_del(table, &node->link) != 0) {
                return false;
            }
            urcu_memb_call_rcu(&node->grave, free_node);
            return true;
        }
    };

    explicit Table(Setting setting) {
        unsigned long buckets = 1;
        while (buckets < setting.size) {
            buckets *= 2;
        }
        table_ = cds_lfht_new_flavor(buckets, buckets, buckets, 0, &urcu_memb_flavor, nullptr);
        if (!table_) {
            fail("cds_lfht_new_flavor: out of memory");
        }
    }
    Table(const Table &) = delete;
    Table &operator=(const Table &) = delete;

    /* No reader is left, so the nodes need no grace period. */
    ~Table() {
        urcu_memb_read_lock();
        each_node(table_, [&](Node *node) {
            cds_lfht_del(table_, &node->link);
            delete node;
        });
        urcu_memb_read_unlock();
        cds_lfht_destroy(table_, nullptr);
    }

    Access attach(uint32_t thread) const { return {{}, table_, first_key(thread)}; }

private:
    cds_lfht *table_;
};

} // namespace

std::unique_ptr<Store> open_lfht(Setting setting) {
    return open_map<Table>(setting);
}

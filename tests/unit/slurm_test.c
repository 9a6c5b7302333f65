/* Reading an allocation's nodes, finding room on them, and what Slurm's commands are given. */
#include "unit.h"

#include "pool/executors/slurm_client.h"
#include "pool/executors/slurm_nodes.h"

#include <stdlib.h>

static Nodes with_nodes(const char *first, const char *second) {
    Nodes nodes = {.arena = arena, .cpu_locks = -1};
    nodes_add(&nodes, first);
    if (second)
        nodes_add(&nodes, second);
    return nodes;
}

TEST(host_lists_are_expanded_and_cores_counted) {
    Nodes nodes =
        with_nodes("Nodes=a[09-10,7],b,r[1-2]n[1-2]x CPU_IDs=0-3,8,9 Mem=100 GRES=", NULL);
    Strs names = {0};
    VEC_EACH (node, nodes.list)
        VEC_PUSH(arena, &names, node->name);
    assert_list(names, "a09|a10|a7|b|r1n1x|r1n2x|r2n1x|r2n2x");
    assert_int_equal(nodes_capacity(&nodes), 8 * 6);
    nodes_count_cores(&nodes, "b 2\nb 2\nelsewhere 4\nsinfo: error: noise\n");
    assert_int_equal(nodes_capacity(&nodes), 7 * 6 + 3);
}

TEST(a_step_goes_where_its_memory_fits_and_never_asks_for_more_than_a_node_has) {
    Nodes nodes =
        with_nodes("Nodes=small CPU_IDs=0-3 Mem=1000", "Nodes=large CPU_IDs=0-3 Mem=3000");
    Seat first, second;
    assert_true(nodes_try_seat(&nodes, 2000 * MEBIBYTE, NULL, &first));
    assert_string_equal(first.node->name, "large");
    assert_false(nodes_try_seat(&nodes, 2000 * MEBIBYTE, NULL, &second));
    nodes_leave(&nodes, first);
    assert_true(nodes_try_seat(&nodes, 9000 * MEBIBYTE, NULL, &second));
    assert_int_equal(second.memory, 3000 * MEBIBYTE);
}

TEST(steps_take_the_nodes_in_turn_and_a_shunned_node_last) {
    Nodes nodes = with_nodes("Nodes=a,b CPU_IDs=0-1 Mem=1000", NULL);
    const char *shunned[] = {NULL, NULL, "a", "a"};
    Strs names = {0};
    Seat seat;
    for (size_t i = 0; i < COUNT(shunned); i++) {
        assert_true(nodes_try_seat(&nodes, 1, shunned[i], &seat));
        VEC_PUSH(arena, &names, seat.node->name);
    }
    assert_list(names, "a|b|b|a");
    assert_false(nodes_try_seat(&nodes, 1, NULL, &seat));
}

TEST(commands_get_the_way_to_the_cluster_but_not_the_shape_of_an_enclosing_job) {
    static const char *const KEPT[] = {"SLURM_CONF=a", "SLURM_CONF_SERVER=b", "SLURM_JWT=c",
                                       "SLURM_SACK_SOCKET=d"};
    for (size_t i = 0; i < COUNT(KEPT); i++)
        putenv((char *)KEPT[i]);
    putenv("SLURM_NTASKS=64");
    putenv("CUBUILD_REMOTE_CACHE=s3://bucket");
    putenv("AWS_SECRET_ACCESS_KEY=e");
    SlurmClient client;
    assert_true(slurm_client_open(arena, &(PoolOptions){0}, &client, NULL));
    for (size_t i = 0; i < COUNT(KEPT); i++)
        assert_true(strs_contain(client.env, KEPT[i]));
    assert_false(strs_contain(client.env, "SLURM_NTASKS=64"));
    assert_false(strs_contain(client.env, "AWS_SECRET_ACCESS_KEY=e"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENTRY(commands_get_the_way_to_the_cluster_but_not_the_shape_of_an_enclosing_job),
        ENTRY(host_lists_are_expanded_and_cores_counted),
        ENTRY(steps_take_the_nodes_in_turn_and_a_shunned_node_last),
        ENTRY(a_step_goes_where_its_memory_fits_and_never_asks_for_more_than_a_node_has)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Admission: the two gates that a party member's prompt passes before any work is done on it. */
#include "queue/admission.h"

#include "task/gate.h"

#define SCREENING "screening"

void admission_require(jv *draft, jv author)
{
    g_autofree char *message = g_strconcat("a prompt from ", json_str(author, "name"), nullptr);
    jv gates[] = {gate_new(GATE_OTHER, message), gate_new(GATE_APPROVAL, message)};
    json_set_str(&gates[0], "type", SCREENING);
    json_del(draft, "gates");
    for (size_t i = 0; i < G_N_ELEMENTS(gates); i++) {
        json_set_str(&gates[i], "when", "planning");
        json_append(draft, "gates", gates[i]);
    }
    json_set(draft, "author", jv_copy(author));
    json_set_printf(draft, "submitted_by", "party:%s", json_str(author, "name"));
}

bool admission_awaits_screening(jv task)
{
    return gate_holds(task) && json_is(task, "gate.type", SCREENING);
}

bool admission_awaits_host(jv task)
{
    return gate_holds(task) && gate_type(json_peek(task, "gate")) == GATE_APPROVAL &&
           json_is(task, "gate.when", "planning");
}

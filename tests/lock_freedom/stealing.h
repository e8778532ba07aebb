/* A second kind of world, in which every free slot is in one worker's log. The others must get them
 * all, but for the few that the stopped call has in hand. The pool's blocks are of the least size,
 * so the others empty and reuse many while the stopped worker still has a cursor into one. */
#ifndef ENTREG_LOCK_FREEDOM_STEALING_H
#define ENTREG_LOCK_FREEDOM_STEALING_H

void make_owned_world(void);
void others_steal(void);

/** Empties the pool, and checks that every slot can be had, and no more. */
void audit_owned_world(void);

#endif

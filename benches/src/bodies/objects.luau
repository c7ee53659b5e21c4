type Point = { x: number, y: number, z: number }

local bodies: { { position: Point, velocity: Point } } = {}

local function spawn(position: vector, velocity: vector)
    table.insert(bodies, {
        position = { x = position.x, y = position.y, z = position.z },
        velocity = { x = velocity.x, y = velocity.y, z = velocity.z },
    })
end

local function body(index: number): (vector, vector)
    local p, v = bodies[index].position, bodies[index].velocity
    return vector.create(p.x, p.y, p.z), vector.create(v.x, v.y, v.z)
end

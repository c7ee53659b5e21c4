local positions: { vector } = {}
local velocities: { vector } = {}

local function spawn(position: vector, velocity: vector)
    table.insert(positions, position)
    table.insert(velocities, velocity)
end

local function body(index: number): (vector, vector)
    return positions[index], velocities[index]
end
